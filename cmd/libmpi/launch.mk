# What puts the library before a program's own, and what watches the dynamic loader.
CRAY_COMPILERS = cray gnu gnu_82 gnu_91 gnu_103 gnu_112 gnu_123 intel nvidia amd aocc
CRAY_NAMES = $(foreach library,libmpi libmpifort,$(CRAY_COMPILERS:%=$(LIB)/$(library)_%.so.12))

all: $(LIB)/libgoclust-mark.so $(LIB)/libgoclust-preload.so $(CRAY_NAMES)

# An empty library, by which internal/object/loader.go sees that another has been loaded.
$(LIB)/libgoclust-mark.so: | generated
	$(CC) -shared -nostdlib -o $@ -x c /dev/null

# Its tail call needs -O2, whatever CFLAGS say.
$(LIB)/libgoclust-preload.so: loader/preload.c | generated
	$(CC) $(FRONT_FLAGS) -O2 -Wl,-z,initfirst,-z,now,--disable-new-dtags,-rpath,'$$ORIGIN' -o $@ $< $(FRONT_LIBS)

$(CRAY_NAMES): | $(LIB)/libmpi.so.12 $(LIB)/libmpifort.so.12
	ln -sf $(firstword $(subst _, ,$(@F))).so.12 $@
