# shellcheck shell=bash
# Where script/setup puts the oldest and the newest supported Ruby, and script/test finds them.

RUBY_VERSIONS=(2.3 4.0)
RUBY_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/qa/rubies

has_ruby() {
  "$RUBY_CACHE/$1/bin/ruby" -e 'require "rubygems"' 2>/dev/null
}

# Their prefixes, as TEST_RUBIES lists them.
installed_rubies() {
  local version prefixes=() IFS=:
  for version in "${RUBY_VERSIONS[@]}"; do
    if has_ruby "$version"; then prefixes+=("$RUBY_CACHE/$version"); fi
  done
  echo "${prefixes[*]-}"
}
