# shellcheck shell=bash
# Sourced after tools.sh, from the root of the repository.

SERVER_PACKAGES=(redis-server=6.2 redis-server=7.0 redis-server=8 valkey-server=9)
SERVER_SUITES='*StoreTest,PartitionsTest,ReplicaWaitTest,FailoverTest,StaleSlotMapTest,CorruptDataTest'
SERVER_SUITES+=',StandaloneFeedsTest,KeyExpiryTest,DeadLettersTest,InspectionTest,ServerValidatorTest,SingleAddressFailoverTest'
DATABASE_SUITES='DatabaseServerTest,PostgresTransactionTest,PostgresReactiveTransactionTest,MariaDbTransactionTest,DriverAndPoolTest,MongoTransactionTest'
DATABASE_SUITES+=',PostgresTransactionLogTest,MariaDbTransactionLogTest'
DATABASE_SUITES+=',DatabaseRunTest'

# Prints the path of a conda-forge package's server, and fetches it the first time. The second argument names
# the program, if that differs from the package.
get_server_binary() {
  local package=$1
  local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/delayqueue/servers/${package/=/-}"
  local binary="$prefix/bin/${2:-${package%=*}}"
  if [[ ! -x $binary ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "Fetching $package needs micromamba on the path." >&2
      return 1
    fi
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2 || return
  fi
  echo "$binary"
}

# Makes PostgreSQL's programs available. POSTGRES_BIN names the directory that contains them.
ensure_postgres() {
  if [[ -z "${POSTGRES_BIN:-}" ]] && ! has_command initdb && ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    if ! install_packages postgresql postgresql@18; then
      echo "Could not install PostgreSQL with apt or brew. Install it, or set POSTGRES_BIN." >&2
      return 1
    fi
    has_command apt-get || export POSTGRES_BIN="${HOMEBREW_PREFIX:-/opt/homebrew}/opt/postgresql@18/bin"
  fi
}

# Makes MariaDB's programs available. Debian's core packages hold them without a service.
ensure_mariadb() {
  export PATH="$PATH:/usr/sbin"
  if ! has_command mariadbd && ! install_packages "mariadb-server-core mariadb-client-core" mariadb; then
    echo "Could not install MariaDB with apt or brew. Install it, and put mariadbd on the path." >&2
    return 1
  fi
}

# Makes MongoDB available. MONGODB_SERVER names a binary to use instead.
ensure_mongodb() {
  MONGODB_SERVER=${MONGODB_SERVER:-$(get_server_binary mongodb mongod)} || return
  export MONGODB_SERVER
}

# Runs the slow tests that need a database server. Arguments go to Maven.
test_database_matrix() {
  ensure_postgres && ensure_mariadb && ensure_mongodb || return
  mvn -B -q test -Pslow -pl delayqueue-chaos -am -Dtest="$DATABASE_SUITES" "$@"
}

# Makes twemproxy and Kvrocks available. KVROCKS_SERVER names a Kvrocks binary to use instead.
ensure_compatible_servers() {
  export PATH="$PATH:/usr/sbin"
  if ! has_command nutcracker && ! install_packages nutcracker nutcracker; then
    echo "Could not install twemproxy with apt or brew. Install it, and put nutcracker on the path." >&2
    return 1
  fi
  KVROCKS_SERVER=${KVROCKS_SERVER:-$(get_server_binary kvrocks)} || return
  export KVROCKS_SERVER
}

# Runs the slow tests that need twemproxy or Kvrocks. Arguments go to Maven.
test_compatible_servers() {
  ensure_compatible_servers || return
  mvn -B -q test -Pslow -pl delayqueue-core -am -Dtest=CompatibleServerTest "$@"
}

# Runs the suites of the store, the feeds and the admin API on each server, and then the slow tests once. Arguments go to Maven.
test_server_matrix() {
  local package binary
  for package in "${SERVER_PACKAGES[@]}"; do
    binary=$(get_server_binary "$package") || return
    echo "== $("$binary" --version)"
    REDIS_SERVER=$binary mvn -B -q test -Pslow -pl delayqueue-core -am -Dtest="$SERVER_SUITES" "$@" || return
  done
  echo "== Slow tests"
  ensure_postgres && ensure_mariadb && ensure_mongodb && ensure_compatible_servers || return
  mvn -B -q test -Pslow -Dgroups=slow "$@"
}
