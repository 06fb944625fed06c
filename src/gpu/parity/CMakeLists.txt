target_sources(magicshot PRIVATE
  audit.cpp checks.cpp coverage.cpp probe_plans.cpp samples.cpp subjects.cpp)
