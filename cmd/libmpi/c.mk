# The fronts for C, and what a program needs to be compiled with them.
C_FRONT = front/core.c front/local.c front/abi.c $(wildcard front/*.h)

all: $(LIB)/libmpi.so.12 $(LIB)/libmpi_abi.so.1 $(LIB)/libmpicxx.so.12 compilers

$(WORK)/include/mpi.h $(WORK)/include/abi/mpi.h $(WORK)/src/mpich.c $(WORK)/src/standard.c: generated ;

$(LIB)/libmpi.so.12: $(WORK)/src/mpich.c front/mpich_data.c $(C_FRONT) $(WORK)/include/mpi.h
	$(CC) $(FRONT_FLAGS) -I$(WORK)/include -Wl,-soname,$(@F) -o $@ $(filter %.c,$^) $(FRONT_LIBS)
	ln -sf $(@F) $(LIB)/libmpi.so
	ln -sf $(@F) $(LIB)/libmpich.so.12

$(LIB)/libmpi_abi.so.1: $(WORK)/src/standard.c $(C_FRONT) $(WORK)/include/abi/mpi.h
	$(CC) $(FRONT_FLAGS) -I$(WORK)/include/abi -Wl,-soname,$(@F) -o $@ $(filter %.c,$^) $(FRONT_LIBS)
	ln -sf $(@F) $(LIB)/libmpi_abi.so

# MPICH's compiler links every C++ program to this. MPI has dropped the classes that were in it.
$(LIB)/libmpicxx.so.12: | generated
	$(CC) -shared -nostdlib -Wl,-soname,$(@F) -o $@ -x c /dev/null
	ln -sf $(@F) $(LIB)/libmpichcxx.so.12

.PHONY: compilers
compilers: generated
	mkdir -p $(OUT)/bin $(LIB)/pkgconfig
	cp -pu install/*.pc $(LIB)/pkgconfig
	cp -pu install/mpicc install/mpiexec $(OUT)/bin
	for name in mpicxx mpic++ mpifort mpif90 mpif77 mpicc_abi; do ln -sf mpicc $(OUT)/bin/$$name; done
	ln -sf mpiexec $(OUT)/bin/mpirun
