# The Fortran library is written in C. Only mpi.mod needs a Fortran compiler.
ifeq ($(origin FC),default)
FC = gfortran
endif

all: $(LIB)/libmpifort.so.12 $(if $(shell command -v $(FC)),$(OUT)/include/mpi.mod)

$(WORK)/src/fortran.c $(WORK)/include/mpi.f90: generated ;

# The old kind of rpath comes before the library path, so the C library is always the one beside it.
$(LIB)/libmpifort.so.12: $(WORK)/src/fortran.c $(wildcard front/fortran*) front/core.c front/core.h $(LIB)/libmpi.so.12
	$(CC) $(FRONT_FLAGS) -I$(WORK)/include -Wl,-soname,$(@F),--disable-new-dtags,-rpath,'$$ORIGIN' -o $@ $(filter %.c %.12,$^) $(FRONT_LIBS)
	ln -sf $(@F) $(LIB)/libmpifort.so
	ln -sf $(@F) $(LIB)/libmpichfort.so.12

# A compiler leaves alone a module that would not change.
$(OUT)/include/mpi.mod: $(WORK)/include/mpi.f90
	cd $(@D) && $(FC) -c -o "$(abspath $(WORK))/mpi.o" mpi.f90 && touch $(@F)
