# glibc 2.34 moved these functions into libc, under a new version that no older system has.
# It still answers to the old ones. Linking to stand-ins for their old homes asks for those,
# so the library loads from glibc 2.17 on, wherever it was built.
libdl.so.2 = dladdr dlclose dlerror dlopen dlsym
libpthread.so.0 = pthread_attr_getstack pthread_attr_getstacksize pthread_create pthread_getattr_np \
	pthread_key_create pthread_setspecific pthread_sigmask

FIRST_GLIBC = $(if $(filter x86_64-%,$(MACHINE)),2.2.5)$(if $(filter aarch64-%,$(MACHINE)),2.17)

ifneq ($(if $(findstring musl,$(MACHINE)),,$(FIRST_GLIBC)),)
OLD_HOMES = $(addprefix $(WORK)/glibc/,libdl.so.2 libpthread.so.0)
FRONT_LIBS = -Wl,--as-needed $(OLD_HOMES)

core generated: $(OLD_HOMES)

$(OLD_HOMES): glibc.mk
	mkdir -p $(@D) && echo 'GLIBC_$(FIRST_GLIBC) { *; };' >$@.versions
	printf 'void %s(void) {}\n' $($(@F)) | $(CC) -shared -nostdlib -fPIC -Wl,-soname,$(@F),--version-script,$@.versions -o $@ -x c -
endif
