# shellcheck shell=bash
# Runs the built jars in applications outside the build. Sourced by scripts whose working directory is the repository's root,
# after ensure_redis_server. Each function returns non-zero if a check fails.

BOOT_3=3.5.16
BOOT_4=4.2.0
REDISSON_3=3.52.0
LATEST_REDISSON=4.9.0
UNSUPPORTED_REDISSON=3.45.1
# Boot:Redisson, covering the ends of the ranges in docs/compatibility.md. Without a Redisson version, the starter's applies.
VERSION_PAIRS=(
  "$BOOT_3:$REDISSON_3" "$BOOT_3:" "$BOOT_3:$LATEST_REDISSON"
  4.0.10:4.0.0
  4.1.3: "4.1.3:$LATEST_REDISSON"
  "$BOOT_4:" "$BOOT_4:$LATEST_REDISSON"
)
# The jars are installed under this version, so that they replace no release in the local repository.
CHECKED_VERSION=0-compatibility
QUICK_JVM=-XX:TieredStopAtLevel=1

# For scripts/test, after "mvn verify" has built the jars.
test_quick_combinations() {
  quiet_mvn -f compatibility/pom.xml -Plint validate &&
    install_built_jars &&
    test_plain_java &&
    test_spring_app "$BOOT_3" lettuce,web,actuator,tracing-boot-3,aot "$REDISSON_3" &&
    test_spring_app "$BOOT_4" aot &&
    test_gson_app "$BOOT_3" &&
    test_tenant_app "$BOOT_3" &&
    test_existing_app "$BOOT_4"
}

# For scripts/matrix. The build on JDK 17 comes last, so that its jars are the ones that the applications run.
test_version_matrix() {
  local jdk_17 jdk_25 failed=0
  jdk_17="$(find_jdk 17)" && jdk_25="$(find_jdk 25)" || return
  JAVA_HOME="$jdk_25" mvn -B --no-transfer-progress clean verify || failed=1
  JAVA_HOME="$jdk_17" mvn -B --no-transfer-progress clean verify && install_built_jars || return
  JAVA_HOME="$jdk_17" test_all_combinations || failed=1
  JAVA_HOME="$jdk_25" test_version_pairs_with_tracing || failed=1
  return "$failed"
}

test_all_combinations() {
  local pair client web actuator boot failed=0
  test_plain_java || failed=1
  for pair in "$BOOT_4:" "$BOOT_3:" "$BOOT_3:$REDISSON_3"; do
    for client in "" "lettuce," "redisson-starter,"; do
      for web in "" "web,"; do
        for actuator in "" "actuator,"; do
          test_spring_app "${pair%:*}" "$client$web$actuator" "${pair#*:}" || failed=1
        done
      done
    done
  done
  for boot in "$BOOT_4" "$BOOT_3"; do
    test_existing_app "$boot" || failed=1
    test_existing_app "$boot" cache-api || failed=1
    test_existing_app "$boot" jcache || failed=1
    test_tenant_app "$boot" || failed=1
    test_kotlin_app "$boot" || failed=1
    test_gson_app "$boot" || failed=1
  done
  test_unsupported_redisson || failed=1
  return "$failed"
}

test_version_pairs_with_tracing() {
  local pair failed=0
  test_plain_java || failed=1
  for pair in "${VERSION_PAIRS[@]}"; do
    test_version_pair "$pair" || failed=1
  done
  return "$failed"
}

# Takes an element of VERSION_PAIRS.
test_version_pair() {
  test_spring_app "${1%:*}" "web,actuator,tracing-boot-${1%%.*},aot" "${1#*:}"
}

# Installs the jars with the POMs that "mvn install" would publish, and checks that a release would be complete.
install_built_jars() {
  local module version jar pom expected_files
  version="$(project_version)"
  for module in delayqueue-core delayqueue-jackson delayqueue-spring-boot-starter delayqueue-test delayqueue-testbed; do
    jar="$module/target/$module-$version"
    pom="$module/target/.flattened-pom.xml"
    expected_files=("$pom" "$jar.jar")
    [[ "$module" == delayqueue-testbed ]] || expected_files+=("$jar-sources.jar" "$jar-javadoc.jar")
    if ! ls "${expected_files[@]}" >/dev/null; then
      echo "Build it first, with mvn verify." >&2
      return 1
    fi
    sed "s|<version>$version</version>|<version>$CHECKED_VERSION</version>|" "$pom" >"$jar-compatibility.pom"
    quiet_mvn -N install:install-file "-Dfile=$jar.jar" "-DpomFile=$jar-compatibility.pom" || return
  done
}

test_plain_java() {
  local source=compatibility/plain-java/src/main/java/com/example/plain/QuickStart.java
  # shellcheck disable=SC2016
  if ! diff <(sed -n '/^```java$/,/^```$/p' docs/compatibility.md | sed '/^```/d') <(sed 1,2d "$source"); then
    echo "The quick start in docs/compatibility.md differs from $source." >&2
    return 1
  fi
  test_application_copy "plain Java" plain-java ""
}

# Takes a version of Boot, profiles of compatibility/spring-app/pom.xml with commas between them, and optionally a version of
# Redisson to pin.
test_spring_app() {
  local profiles="${2%,}" redisson="${3:-}"
  test_application_copy "Boot $1${redisson:+, Redisson $redisson} [$profiles]" spring-app "$(print_boot_edit "$1")" \
    ${profiles:+"-P$profiles"} ${redisson:+"-Dredisson.version=$redisson"} "-Dshop.boot=$1" "-Dshop.profiles=$profiles"
}

test_unsupported_redisson() {
  test_application_copy "start-up rejects Redisson $UNSUPPORTED_REDISSON" spring-app "$(print_boot_edit "$BOOT_3")" \
    "-Dredisson.version=$UNSUPPORTED_REDISSON" "-Dshop.required-redisson=${REDISSON_3%.*}" -Dtest=UnsupportedRedissonTest
}

# Takes a version of Boot, and optionally a profile.
test_existing_app() {
  local edit
  edit="$(print_boot_edit "$1")"
  if [[ "$1" == 3.* ]]; then
    edit+=';s|starter-data-jpa-test|starter-test|;s|data.jpa.test.autoconfigure|test.autoconfigure.orm.jpa|'
  fi
  test_without_and_with_starter "existing application on Boot $1" existing-app "$edit" "${2:-}"
}

# Takes a version of Boot. On Boot 3 the application has Redisson 3, whose NameMapper is in another package.
test_tenant_app() {
  local edit
  edit="$(print_boot_edit "$1")"
  if [[ "$1" == 3.* ]]; then
    edit+=";s|<redisson.version>[^<]*|<redisson.version>$REDISSON_3|;s|redisson.config.NameMapper|redisson.api.NameMapper|"
    edit+=';s|<mybatis-starter.version>[^<]*|<mybatis-starter.version>3.0.5|'
    # Boot 3 has no starter for Flyway, which is the POM's first dependency in Boot's group.
    edit+=';1,/starter-flyway/{/^      <groupId>org.springframework.boot/s|org.springframework.boot|org.flywaydb|;}'
    edit+=';s|spring-boot-starter-flyway|flyway-core|'
  fi
  test_without_and_with_starter "multi-tenant application on Boot $1" tenant-app "$edit"
}

# Runs the application's own tests before and after it adds the starter, and then the payload tests with a
# jackson-databind that has no modules. Takes a version of Boot.
test_gson_app() {
  local profiles
  for profiles in "" delayqueue delayqueue,databind; do
    test_application_copy "Gson application on Boot $1 [$profiles]" gson-app \
      "$(print_boot_edit "$1")" ${profiles:+"-P$profiles"} || return
  done
}

# Takes a version of Boot.
test_kotlin_app() {
  local edit
  edit="$(print_boot_edit "$1")"
  if [[ "$1" == 3.* ]]; then
    edit+=';s|tools.jackson.module|com.fasterxml.jackson.module|'
  fi
  test_application_copy "Kotlin on Boot $1" kotlin-app "$edit"
}

# Runs an application's own tests before and after its profile "delayqueue" adds the starter. Takes a title, the application's
# directory, a sed script for its files, and optionally a profile for both runs.
test_without_and_with_starter() {
  local app_profile="${4:-}" profiles
  for profiles in "$app_profile" "${app_profile:+$app_profile,}delayqueue"; do
    test_application_copy "$1 [$profiles]" "$2" "$3" ${profiles:+"-P$profiles"} "-Dapp.profiles=$profiles" || return
  done
}

# Prints the sed script that moves an application to the given version of Boot.
print_boot_edit() {
  echo "s|<version>$BOOT_4</version>|<version>$1</version>|"
}

# Tests a copy of an application, away from this repository's Maven settings. Takes a title, the application's directory,
# a sed script for its files, and arguments for Maven. The copy is kept if it fails.
test_application_copy() {
  local title="$1" application="compatibility/$2" edit="$3" copy
  shift 3
  copy="$(mktemp -d)" && cp -R "$application"/{src,pom.xml} "$copy" || return
  find "$copy" -type f -exec sed -i.unedited "$edit" {} + || return
  if (cd "$copy" && MAVEN_OPTS="${MAVEN_OPTS:-} $QUICK_JVM" quiet_mvn test "-DargLine=$QUICK_JVM" \
    "-Dlibrary.version=$CHECKED_VERSION" -DfailIfNoTests "$@" >build.log 2>&1); then
    echo "passed: $title"
    rm -rf "$copy"
  else
    grep -E '^(Caused by|.{0,5}\[ERROR)' "$copy/build.log" | cut -c1-400 | head -n 30 >&2
    echo "FAILED: $title. See $copy/build.log" >&2
    return 1
  fi
}

project_version() {
  sed -n 's|^  <version>\(.*\)</version>$|\1|p' pom.xml
}

quiet_mvn() {
  mvn -B -q "$@"
}

# Prints the home of a JDK of the given feature release: JDK_<n>_HOME, or a sibling directory of the current JDK.
find_jdk() {
  local variable_name="JDK_$1_HOME" current home
  current="$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java.home = //p')"
  # The last pattern is the layout on macOS.
  for home in "${!variable_name:-}" "$current" "$current"/../* "$current"/../../../*/Contents/Home; do
    if [[ -n "$home" && -x "$home/bin/javac" ]] && grep -qs "^JAVA_VERSION=\"$1[.\"]" "$home/release"; then
      (cd "$home" && pwd -P)
      return
    fi
  done
  echo "Found no JDK $1. Set $variable_name to its home." >&2
  return 1
}
