AllCops:
  # The oldest Ruby that qa runs on.
  TargetRubyVersion: 2.3
  NewCops: enable
  SuggestExtensions: false
  Exclude:
    - "target/**/*"
    - "pkg/**/*"
    - "fixtures/**/broken_*.rb"
    # These suites misbehave on purpose, in every way that a linter forbids.
    - "fixtures/hazards/**/*"

Style/StringLiterals:
  EnforcedStyle: double_quotes
Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes
# The English library would be one more thing loaded into the suite's process.
Style/SpecialGlobalVars:
  EnforcedStyle: use_builtin_english_names
Style/Documentation:
  Include: ["ruby/lib/**/*"]
# A test runner must report an exit or an interrupt, and outlive it.
Lint/RescueException:
  Enabled: false

# test-unit's own way to name a file.
Naming/FileName:
  Exclude: ["fixtures/run/test-unit/**/*"]

Metrics/AbcSize:
  Max: 30
Metrics/BlockLength:
  Exclude: ["fixtures/**/*"]
Metrics/ClassLength:
  Max: 170
Metrics/CyclomaticComplexity:
  Max: 10
Metrics/MethodLength:
  Max: 16
Metrics/ModuleLength:
  Max: 120
Metrics/PerceivedComplexity:
  Max: 10
