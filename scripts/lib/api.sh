# shellcheck shell=bash
# Checks against earlier releases, whose jars are built from git. Sourced after versions.sh, from the repository's root.

LAST_RELEASE_COMMIT=03f3262
RELEASES=(0.1.0=b5fbeb8 "0.2.0=$LAST_RELEASE_COMMIT") # version=commit

# Prints the commit of version $1.
find_release_commit() {
  local release
  for release in "${RELEASES[@]}"; do
    if [[ "${release%=*}" == "$1" ]]; then
      echo "${release#*=}"
      return
    fi
  done
  echo "Unknown version '$1'. The releases are: ${RELEASES[*]%=*}" >&2
  return 1
}

# Sets RELEASE_JARS to the directory with the last release's jars.
ensure_last_release() {
  ensure_release "$LAST_RELEASE_COMMIT"
}

# Sets RELEASE_JARS to the cache directory with the jars of commit $1, and builds them if they are not cached.
# RELEASE_JARS is empty if the clone lacks that commit.
ensure_release() {
  local commit="$1"
  RELEASE_JARS="${XDG_CACHE_HOME:-$HOME/.cache}/delayqueue/release-$commit"
  if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "NOT CHECKED: the API and the upgrade, since this copy lacks the commit $commit. Use a full clone." >&2
    RELEASE_JARS=
  elif [[ ! -d "$RELEASE_JARS" ]]; then
    build_release "$commit" "$RELEASE_JARS"
  fi
}

# Runs UpgradeTest against the jars of every release. Arguments go to Maven.
check_upgrade() {
  local commit
  for commit in "${RELEASES[@]#*=}"; do
    ensure_release "$commit" && [[ -n "$RELEASE_JARS" ]] || return
    quiet_mvn test -pl delayqueue-core -am -Dtest=UpgradeTest "-Drelease.jars=$RELEASE_JARS" "$@" || return
    echo "passed: the upgrade from $commit"
  done
}

# Fails if the built jars break the documented API of the last release. Call ensure_last_release first.
check_api() {
  [[ -n "$RELEASE_JARS" ]] || return 0
  if ! quiet_mvn -f compatibility/released-api "-Drelease=$RELEASE_JARS" "-Droot=$PWD" "-Dlibrary.version=$(project_version)"; then
    echo "FAILED: the released API has changed. Restore it, or see compatibility/released-api/pom.xml." >&2
    return 1
  fi
  echo "passed: the released API"
}

build_release() {
  local commit="$1" output_directory="$2" build_directory module
  build_directory="$(mktemp -d)" && mkdir "$build_directory/jars" || return
  git archive "$commit" | tar -x -C "$build_directory" || return
  (cd "$build_directory" && MAVEN_OPTS="${MAVEN_OPTS:-} $QUICK_JVM" quiet_mvn package -DskipTests -pl delayqueue-test -am) || return
  for module in delayqueue-core delayqueue-spring-boot-starter delayqueue-test; do
    cp "$build_directory/$module/target/$module"-*[0-9].jar "$build_directory/jars/$module.jar" || return
  done
  mkdir -p "$(dirname "$output_directory")" && mv "$build_directory/jars" "$output_directory" && rm -rf "$build_directory"
}
