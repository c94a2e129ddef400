# shellcheck shell=bash
# Sourced after tools.sh, from the repository's root.

# Makes Chromium and its driver available, and installs them if need be. CHROME_BIN and CHROMEDRIVER name others to use.
ensure_chromium() {
  if ! find_chromium; then
    echo "Chromium or its driver is missing." >&2
    install_packages "chromium chromium-driver" "--cask google-chrome chromedriver" || true
    if ! find_chromium; then
      echo "Could not install them with apt or brew. Install both, or set CHROME_BIN and CHROMEDRIVER." >&2
      return 1
    fi
  fi
}

# Checks the format of all JavaScript, and the types of the dashboard's. Takes --check, or --write to fix the format.
check_dashboard() {
  if ! has_command npx; then
    echo "Node.js is missing." >&2
    if ! install_packages "nodejs npm" node; then
      echo "Could not install it with apt or brew. Install Node.js 18 or later." >&2
      return 1
    fi
  fi
  local dashboard=delayqueue-spring-boot-starter/src/main/resources/io/delayqueue/internal/spring/actuator/dashboard
  npx --yes prettier@3.10.2 --log-level warn --print-width 120 "$1" "$dashboard" delayqueue-benchmarks/bullmq monitoring/*.json || return
  # The page imports uPlot as a file beside its own, so the checker needs its types under that name.
  # shellcheck disable=SC2016 # The inner shell expands them.
  npx --yes -p typescript@5.9.3 -p uplot@1.6.30 -c '
    types=delayqueue-spring-boot-starter/target/dashboard-types
    mkdir -p "$types" &&
      cp "$(dirname "$(command -v tsc)")/../uplot/dist/uPlot.d.ts" "$types/uplot.d.ts" &&
      tsc -p config/tsconfig.json'
}

# Tests the alert rules, and has Prometheus parse the Grafana dashboard's queries. Call it after check_dashboard.
check_monitoring() {
  if ! has_command promtool && ! install_packages prometheus prometheus; then
    echo "promtool is missing, and Prometheus could not be installed with apt or brew." >&2
    return 1
  fi
  promtool test rules monitoring/alerts-test.yml || return
  # shellcheck disable=SC2016 # These are JavaScript's and Grafana's variables.
  node -p '
    const rules = require("./monitoring/grafana-dashboard.json").panels.map(({ id, targets }) =>
      ({ record: `panel_${id}`, expr: targets[0].expr.replaceAll("$__rate_interval", "5m") }));
    JSON.stringify({ groups: [{ name: "panels", rules }] })' | promtool check rules /dev/stdin
}

# Runs the dashboard's tests in Firefox. FIREFOX_BIN and GECKODRIVER name the programs to use. Arguments go to Maven.
test_in_firefox() {
  local firefox=("${FIREFOX_BIN:-firefox-esr}" firefox /Applications/Firefox.app/Contents/MacOS/firefox)
  local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/delayqueue/tools/geckodriver" browser driver
  local drivers=("${GECKODRIVER:-geckodriver}" "$prefix/bin/geckodriver")
  find_first_command "${firefox[@]}" >/dev/null || install_packages firefox-esr "--cask firefox" || true
  # Debian has no package of the driver.
  find_first_command "${drivers[@]}" >/dev/null ||
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge geckodriver || true
  if ! browser="$(find_first_command "${firefox[@]}")" || ! driver="$(find_first_command "${drivers[@]}")"; then
    echo "Could not install Firefox or geckodriver. Install both, or set FIREFOX_BIN and GECKODRIVER." >&2
    return 1
  fi
  FIREFOX_BIN="$browser" GECKODRIVER="$driver" \
    mvn -B -q test -pl delayqueue-spring-boot-starter -am -Dtest='*PageTest' -Dbrowser=firefox "$@"
}

find_chromium() {
  local browser driver
  browser="$(find_first_command ${CHROME_BIN:+"$CHROME_BIN"} chromium chromium-browser google-chrome \
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")" || return
  driver="$(find_first_command ${CHROMEDRIVER:+"$CHROMEDRIVER"} chromedriver)" || return
  export CHROME_BIN="$browser" CHROMEDRIVER="$driver"
}

find_first_command() {
  local name
  for name in "$@"; do
    command -v "$name" && return
  done
  return 1
}
