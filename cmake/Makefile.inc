EXTRA_DIST += cmake/RigelConfig.cmake.in cmake/RigelConfigVersion.cmake.in \
	examples/cmake/CMakeLists.txt examples/cmake/main.cpp

cmakedir = $(libdir)/cmake/Rigel
cmake_DATA = cmake/RigelConfig.cmake cmake/RigelConfigVersion.cmake
CLEANFILES += $(cmake_DATA)

# Made here and not by configure, which leaves the folders' names unexpanded.
$(cmake_DATA): cmake/%: cmake/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	includes=`realpath -ms --relative-to="$(libdir)" "$(includedir)"` && \
	sed -e "s|[@]LIBDIR_TO_INCLUDEDIR@|$$includes|" -e 's|[@]VERSION@|$(PACKAGE_VERSION)|' $< >$@
