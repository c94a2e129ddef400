# shellcheck shell=bash
# Sourced by the other scripts.

# Makes redis-server available, and installs it if need be. REDIS_SERVER names a binary to use instead.
ensure_redis_server() {
  if [[ -n "${REDIS_SERVER:-}" ]]; then
    has_command "$REDIS_SERVER" && return
    echo "REDIS_SERVER is '$REDIS_SERVER', which is not a program. Correct or unset it." >&2
    return 1
  fi
  has_command redis-server && return

  local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/delayqueue/redis"
  if [[ ! -x "$prefix/bin/redis-server" ]]; then
    echo "redis-server is missing." >&2
    if ! install_packages redis-server redis && ! install_redis_with_micromamba "$prefix"; then
      echo "Could not install it with apt, brew or micromamba. Install Redis, or set REDIS_SERVER." >&2
      return 1
    fi
  fi
  # Last, so that the environment's other programs do not shadow the user's.
  has_command redis-server || export PATH="$PATH:$prefix/bin"
  has_command redis-server
}

check_shell() {
  if ! has_command shellcheck && ! install_packages shellcheck shellcheck; then
    echo "shellcheck is missing, and could not be installed with apt or brew." >&2
    return 1
  fi
  shellcheck -x .ci/run scripts/{bench,chaos,compare-release,demo,matrix,test} scripts/lib/*.sh
}

# Lints the expanded Lua scripts, which LuaScriptConventionsTest has written.
# Warning 211, an unused local, is off because no script uses all that its includes define.
check_lua() {
  if ! has_command luacheck && ! install_packages lua-check luacheck; then
    echo "luacheck is missing, and could not be installed with apt or brew." >&2
    return 1
  fi
  luacheck delayqueue-core/target/expanded-lua --quiet --std lua51 --no-max-line-length --ignore 211 \
    --read-globals redis KEYS ARGV struct cmsgpack bit
}

has_command() {
  command -v "$1" >/dev/null
}

# Takes the arguments for apt, then those for brew. It leaves no service enabled or running.
# shellcheck disable=SC2086 # Each is a list.
install_packages() {
  if has_command apt-get; then
    [[ "$(id -u)" == 0 ]] || has_command sudo || return
    echo "Installing $1 with apt." >&2
    apt_install $1 >&2
  else
    has_command brew || return
    echo "Installing $2 with brew." >&2
    brew install $2 >&2
  fi
}

# Debian's packages enable and start their servers. The trap undoes that, also after a failure or Ctrl-C.
apt_install() (
  before="$(list_enabled_services)"
  trap 'disable_services_not_in "$before"' EXIT
  # With SYSTEMD_OFFLINE, systemctl ignores a package's request to start its server.
  apt=(as_root env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get -qq)
  # One unreachable source fails the update, though the one that is needed may be fine.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "$@"
)

# Prints the links by which systemd and SysV init start services.
list_enabled_services() {
  find /etc/systemd/system /etc/rc2.d -type l \( -path '/etc/systemd/*' -o -name 'S*' \) 2>/dev/null || true
}

disable_services_not_in() {
  local link
  for link in $(list_enabled_services | grep -vxF "$1"); do
    if [[ "$link" == /etc/systemd/* ]]; then
      as_root rm -f "$link"
    else
      as_root invoke-rc.d --quiet "${link##*/S??}" stop || true
      as_root update-rc.d "${link##*/S??}" disable
    fi
  done
}

as_root() {
  if [[ "$(id -u)" == 0 ]]; then "$@"; else sudo "$@"; fi
}

install_redis_with_micromamba() {
  has_command micromamba || return
  echo "Installing it with micromamba into $1." >&2
  micromamba create -q -y -p "$1" -c conda-forge redis-server
}
