/* What the front for the standard ABI cannot translate by the table's constants alone. */
#include <stdio.h>
#include <stdlib.h>

static inline void free_scratch(void **memory) { free(*memory); }

static void *allocate_scratch(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) {
        fprintf(stderr, "goclust: there is no memory for %zu bytes of an MPI call's arguments\n", bytes);
        exit(1);
    }
    return memory;
}

/* Declares room for the core's copy of an array, which is null if the array is. */
#define SCRATCH(Type, copy, array, length)                                                          \
    MPI_Count array##_length = array ? (length) : 0;                                                \
    Type copy##_short[32];                                                                          \
    __attribute__((cleanup(free_scratch))) void *copy##_long =                                      \
        array##_length > 32 ? allocate_scratch(array##_length * sizeof(Type)) : NULL;               \
    Type *copy = !array ? NULL : copy##_long ? copy##_long : copy##_short

#define EACH(array) for (MPI_Count i = 0; i < array##_length; i++)

#define CORE_IN_PLACE ((void *)-1)
#define CORE_BUFFER_AUTOMATIC ((void *)-2)

static inline const void *buffer_in(const void *buffer) {
    if (buffer == MPI_IN_PLACE) return CORE_IN_PLACE;
    return buffer == MPI_BUFFER_AUTOMATIC ? CORE_BUFFER_AUTOMATIC : buffer;
}

static void detached_out(void **buffer) {
    if (*buffer == CORE_BUFFER_AUTOMATIC) *buffer = MPI_BUFFER_AUTOMATIC;
}

static int assert_in(int modes) {
    int moved = MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE; /* the others have the same bits */
    return (modes & ~moved) | (modes & MPI_MODE_NOPRECEDE ? CORE_MPI_MODE_NOPRECEDE : 0) | (modes & MPI_MODE_NOSTORE ? CORE_MPI_MODE_NOSTORE : 0);
}

struct core_status {
    int length[2], source, tag, error;
};

static inline void status_in(struct core_status *core, const MPI_Status *status) {
    *core = (struct core_status){
        {status->goclust_private[0], status->goclust_private[1]},
        rank_in(status->MPI_SOURCE), tag_in(status->MPI_TAG), ErrorCode_in(status->MPI_ERROR),
    };
}

/* A field that the core has left alone may hold anything, and must keep it. */
static inline void status_out(MPI_Status *status, const struct core_status *core) {
    status->goclust_private[0] = core->length[0];
    status->goclust_private[1] = core->length[1];
    if (core->source != INVALID) status->MPI_SOURCE = rank_out(core->source);
    if (core->tag != INVALID) status->MPI_TAG = tag_out(core->tag);
    if (core->error != INVALID) status->MPI_ERROR = ErrorCode_out(core->error);
}

/* Some predefined attributes point to a constant. */
static void attribute_out(int keyval, const int **value) {
    static const int values[] = {
        MPI_PROC_NULL, MPI_ANY_SOURCE, MPI_WIN_UNIFIED, MPI_WIN_SEPARATE,
        MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED,
    };
    int wanted;
    switch (keyval) {
    case MPI_HOST:
    case MPI_IO: wanted = rank_out(**value); break;
    case MPI_WIN_CREATE_FLAVOR: wanted = Flavor_out(**value); break;
    case MPI_WIN_MODEL: wanted = Model_out(**value); break;
    default: return;
    }
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if (values[i] == wanted) *value = &values[i];
}

/* The integers of a subarray end with its order. Those of a distributed array end with
 * its distributions, their arguments, the grid of processes and the order. */
static void contents_out(MPI_Datatype datatype, int *integers) {
    MPI_Count count, unused;
    int combiner = MPI_COMBINER_NAMED;
    PMPI_Type_get_envelope_c(datatype, &count, &unused, &unused, &unused, &combiner);
    if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) return;
    int *order = &integers[count - 1];
    *order = Order_out(*order);
    for (int axes = combiner == MPI_COMBINER_DARRAY ? integers[2] : 0, i = 0; i < axes; i++) {
        order[i - 3 * axes] = Distribution_out(order[i - 3 * axes]);
        order[i - 2 * axes] = Darg_out(order[i - 2 * axes]);
    }
}

/* The length of the arrays of MPI_Alltoallw. */
static int peers(MPI_Comm comm) {
    int inter = 0, size = 0;
    if (PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS) (inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &size);
    return size;
}

/* The length of the arrays of MPI_Neighbor_alltoallw. */
static int neighbours(MPI_Comm comm, int outgoing) {
    int topology = MPI_UNDEFINED, rank = 0, degrees[2] = {0}, weighted;
    PMPI_Topo_test(comm, &topology);
    switch (topology) {
    case MPI_CART:
        PMPI_Cartdim_get(comm, degrees);
        return 2 * degrees[0];
    case MPI_GRAPH:
        PMPI_Comm_rank(comm, &rank);
        PMPI_Graph_neighbors_count(comm, rank, degrees);
        return degrees[0];
    case MPI_DIST_GRAPH:
        PMPI_Dist_graph_neighbors_count(comm, &degrees[0], &degrees[1], &weighted);
    }
    return degrees[outgoing];
}
