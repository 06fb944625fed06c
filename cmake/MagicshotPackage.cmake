# Installs the library, its headers and the files that find_package(magicshot) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/magicshot")

install(TARGETS magicshot EXPORT magicshotTargets ARCHIVE COMPONENT library)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/magicshot" DESTINATION include COMPONENT library)
install(EXPORT magicshotTargets NAMESPACE magicshot:: DESTINATION "${package_folder}"
  COMPONENT library)

write_basic_package_version_file("${PROJECT_BINARY_DIR}/magicshotConfigVersion.cmake"
  COMPATIBILITY SameMajorVersion)
install(FILES
  "${CMAKE_CURRENT_LIST_DIR}/magicshotConfig.cmake"
  "${PROJECT_BINARY_DIR}/magicshotConfigVersion.cmake"
  DESTINATION "${package_folder}" COMPONENT library)
