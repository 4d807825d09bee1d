// Prints the greeting of HOST PORT, using Go's own resolver.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
)

func main() {
	connection, err := net.Dial("tcp", net.JoinHostPort(os.Args[1], os.Args[2]))
	if err != nil {
		log.Fatal(err)
	}
	text, _ := io.ReadAll(connection)
	fmt.Println(string(text))
}
