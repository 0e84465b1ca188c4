# The libraries that deal with the dynamic loader. They need no other, not even libc.
BARE_FLAGS = $(CFLAGS) -Wall -fPIC -shared -nostdlib -fno-stack-protector -Wl,-z,defs

all: $(LIB)/libgoclust-mark.so

# An empty one, by which internal/object/loader.go sees that another has been loaded.
$(LIB)/libgoclust-mark.so:
	mkdir -p $(@D)
	$(CC) $(BARE_FLAGS) -o $@ -xc /dev/null
