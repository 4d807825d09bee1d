# shellcheck shell=bash disable=SC2016,SC2088
# One job for each tool that tools.sh leaves out, and what packs promise about caches and secrets.

job_yarn() { echo {} >package.json && works 'yarn add is-odd && node -e "require(\"is-odd\")"'; }
job_bun() { echo {} >package.json && works 'bun add is-odd && bun -e "require(\"is-odd\")" && bunx prettier --version'; }

job_poetry() {
	needs poetry
	put pyproject.toml <<-'END'
		[tool.poetry]
		package-mode = false
		dependencies = { python = "^3.9" }
		source = [{ name = "mirror", url = "http://pypi.test/pypi/" }]
	END
	works 'poetry add tiny && poetry run tiny | grep -x tiny'
}

job_pytest() {
	needs pytest
	echo 'def test_a(tmp_path): assert (tmp_path / "a").write_text("a") == 1' >test_a.py
	works 'pytest -q | grep "1 passed"'
}

job_conda() { needs conda && works 'conda create -qy -p ./env tiny && conda activate ./env && tiny | grep -x tiny'; }

job_conda_by_name() { needs conda && works 'conda create -qy -n new tiny && conda run -n new tiny | grep -x tiny'; }

job_an_activated_environment_elsewhere() {
	python -m venv ~/.virtualenvs/app
	# shellcheck disable=SC1090
	. ~/.virtualenvs/app/bin/activate
	one_round '"$VIRTUAL_ENV/bin/pip" -q install tiny && tiny' write ~/.virtualenvs/app
}

job_a_commit_in_my_dotfiles_has_no_placeholders() {
	cd ~/dotfiles && works 'git add -A && git commit -qm dotfiles' && git show HEAD:bashrc | cmp - bashrc
}

# Editors run the programs of the environments in that list, so a session may not write it.
job_micromamba() {
	needs micromamba
	put ~/.conda/environments.txt </dev/null
	works 'micromamba create -qy -p ./env tiny && micromamba run -p ./env tiny | grep -x tiny'
}

job_micromamba_for_the_first_time() { needs micromamba && one_round 'micromamba create -qy -p ./env tiny'; }

job_gradle() {
	needs gradle java
	echo 'public class A extends org.junit.Assert {}' | put src/main/java/A.java
	echo "plugins { id 'java' }; dependencies { implementation 'junit:junit:4.x' }" >build.gradle
	works 'gradle -q jar && test -s build/libs/app.jar'
}

job_bundler() {
	needs bundle
	printf 'source "https://upstream.test"\ngem "tiny"\n' >Gemfile
	works 'bundle install && bundle exec tiny | grep -x tiny && bundle exec ruby -rtiny -e "exit Tiny.one == 1"'
}

# It evaluates and adds to the store. A build in a store outside /nix would need namespaces of its own.
job_nix() {
	needs nix
	put flake.nix <<-'END'
		{ outputs = { self }: {
		    app = derivation { name = "app"; system = "x86_64-linux"; builder = "/bin/sh"; src = self; };
		}; }
	END
	git add flake.nix
	git commit -qm flake
	works 'nix show-derivation "$(nix eval --raw .#app.drvPath)" | grep /bin/sh'
}

job_ccache() {
	needs ccache
	works 'ccache cc -c main.c && ccache cc -c main.c && ccache --print-stats | grep -xP "direct_cache_hit\t1|preprocessed_cache_hit\t1"'
}

job_cmake() {
	needs cmake
	printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(app C)' 'find_package(Threads REQUIRED)' \
		'add_executable(app main.c)' 'enable_testing()' 'add_test(runs app)' >CMakeLists.txt
	works 'cmake -B build && cmake --build build && ctest --test-dir build --no-tests=error'
}

# The user and the agent take turns in one project.

pnpm_adds() { echo "pnpm add $1 && node -e 'require(\"is-odd\"); require(\"$1\")'"; }
job_my_pnpm_after_the_agents() { echo {} >package.json && works "$(pnpm_adds is-odd)" && eval "$(pnpm_adds picocolors)"; }
job_the_agents_pnpm_after_mine() { echo {} >package.json && eval "$(pnpm_adds is-odd)" && works "$(pnpm_adds picocolors)"; }

job_pnpm_with_a_store_of_my_choice() {
	echo "store-dir=$HOME/store" >>~/.npmrc && echo {} >package.json
	eval "$(pnpm_adds is-odd)" && leaves_alone ~/store "$(pnpm_adds picocolors)" && eval "$(pnpm_adds is-number)"
}

crate() { needs cargo && cargo init -q --name x --vcs none && echo 'tiny = "1"' >>Cargo.toml; }
cargo_builds() { echo "echo 'fn main() { print!(\"{}\", tiny::one() * $1) }' >src/main.rs && cargo build && target/debug/x | grep -x $1"; }
job_my_cargo_after_the_agents() { crate && works "$(cargo_builds 1)" && eval "$(cargo_builds 2)"; }
job_the_agents_cargo_after_mine() { crate && eval "$(cargo_builds 1)" && works "$(cargo_builds 2)"; }

# leaves_alone CACHE COMMAND: it works, and changes nothing in the user's cache. Without agenttrace, it does.
leaves_alone() {
	local before
	mkdir -p "$1"
	before=$(find "$1" -printf '%p %s %T@\n')
	works "$2"
	set -- "$before" "$(find "$1" -printf '%p %s %T@\n')"
	if [[ $CONTROL ]]; then fails same "$@"; else same "$@"; fi
}

job_my_npm_cache_is_left_alone() {
	echo {} >package.json
	leaves_alone ~/.npm/_cacache 'npm i is-odd'
}

job_my_pip_cache_is_left_alone() { leaves_alone ~/.cache/pip 'python -m venv .venv && .venv/bin/pip -q install tiny'; }

job_my_go_cache_is_left_alone() {
	needs go
	leaves_alone ~/go/pkg/mod 'go mod init x && go get example.test/lib@v1.0.0'
}

job_my_cargo_cache_is_left_alone() {
	crate
	leaves_alone ~/.cargo/registry 'cargo build'
}

job_my_maven_cache_is_left_alone() {
	needs mvn
	pom
	leaves_alone ~/.m2/repository 'mvn -q -B validate'
}

job_my_start_up_file_sets_the_tools_variables() {
	needs mvn go
	echo 'export MAVEN_OPTS=-Xmx1g GOPATH=~/go XDG_CACHE_HOME=~/.cache' >>~/.bashrc
	pom
	works 'mvn -q -B validate && go mod init x && go get example.test/lib@v1.0.0'
}

job_other_tools_secrets_stay_closed() {
	local files=(.bunfig.toml .pypirc .config/pypoetry/auth.toml .condarc .gradle/gradle.properties .gem/credentials
		.bundle/config .config/nix/nix.conf)
	(cd && same "$(grep -l DECOY "${files[@]}" | xargs)" "${files[*]}")
	hidden "cd && cat ${files[*]}"
}
