
// Reading the events that page_events.c wrote. Each is eight numbers: how far its seq and its time
// are from the last one's (the time's sign is the lowest bit), op + 16 * verdict, errno, step, and
// three texts: the caller, the target and a note. A text is 2 * its slot, plus 1 if its length and
// bytes follow.

async function inflate(chunks) {
  const parts = chunks.map((chunk) => {
    const text = atob(chunk);
    const part = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) part[i] = text.charCodeAt(i);
    return part;
  });
  const stream = new Blob(parts).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Returns a column for each field. Those of texts hold positions in `texts`.
async function decodeEvents({ count, events: chunks }) {
  const data = await inflate(chunks);
  const columns = { count, texts: [], seq: new Float64Array(count), time: new Float64Array(count), last: 1 };
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const slots = [];
  let at = 0;

  function readNumber() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (data[at] & 127) * scale;
      if (!(data[at++] & 128)) return value;
    }
  }

  function readText() {
    const tag = readNumber();
    if (tag & 1) {
      const length = readNumber();
      slots[tag >> 1] = columns.texts.push(decoder.decode(data.subarray(at, (at += length)))) - 1;
    }
    return slots[tag >> 1];
  }

  for (const name of ["op", "verdict", "error"]) columns[name] = new Uint8Array(count);
  for (const name of ["step", "caller", "target", "note"]) columns[name] = new Uint32Array(count);
  for (let i = 0, seq = 0, time = 0; i < count; i++) {
    columns.seq[i] = seq += readNumber();
    const later = readNumber();
    columns.time[i] = time += later % 2 ? -(later - 1) / 2 : later / 2;
    columns.last = Math.max(columns.last, time);
    const kind = readNumber();
    columns.op[i] = kind & 15;
    columns.verdict[i] = kind >> 4;
    columns.error[i] = readNumber();
    columns.step[i] = readNumber();
    columns.caller[i] = readText();
    columns.target[i] = readText();
    columns.note[i] = readText();
  }
  return columns;
}
