/* Attributes and info objects. */
#include <stdint.h>

#include "check.h"

static intptr_t deleted[8];
static int deletions, finalized_self;

static int add_one(MPI_Comm comm, int key, void *state, void *value, void *copy, int *flag) {
    CHECK(comm != MPI_COMM_NULL && key != MPI_KEYVAL_INVALID && state == deleted);
    *(char **)copy = (char *)value + 1;
    *flag = 1;
    return MPI_SUCCESS;
}

static int note(MPI_Comm comm, int key, void *value, void *state) {
    int members;
    MPI_Comm_size(comm, &members); /* its handle is still good */
    ((intptr_t *)state)[deletions++] = (intptr_t)value;
    return MPI_SUCCESS;
}

static int refuse(MPI_Comm comm, int key, void *state, void *value, void *copy, int *flag) { return MPI_ERR_OTHER; }

static int at_finalize(MPI_Comm comm, int key, void *value, void *state) {
    MPI_Barrier(WORLD);
    finalized_self = comm == MPI_COMM_SELF;
    return MPI_SUCCESS;
}

static intptr_t attribute(MPI_Comm comm, int key) {
    void *value;
    int found;
    MPI_Comm_get_attr(comm, key, &value, &found);
    return found ? (intptr_t)value : -1;
}

static void communicators(void) {
    int counted, kept, dropped, refusing;
    MPI_Comm first, second;
    MPI_Comm_create_keyval(add_one, note, &counted, deleted);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &kept, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note, &dropped, deleted);
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_set_attr(first, counted, (void *)5);
    MPI_Comm_set_attr(first, counted, (void *)10);
    MPI_Comm_set_attr(first, kept, (void *)20);
    MPI_Comm_set_attr(first, dropped, (void *)30);
    MPI_Comm_dup(first, &second);
    EQUAL(attribute(second, counted), 11);
    EQUAL(attribute(second, kept), 20);
    EQUAL(attribute(second, dropped), -1);
    MPI_Comm_delete_attr(first, dropped);
    EQUAL(attribute(first, dropped), -1);
    MPI_Comm_free_keyval(&counted); /* its attributes outlive it */
    EQUAL(counted, MPI_KEYVAL_INVALID);
    MPI_Comm_free(&second);
    EQUAL(deletions, 3);
    CHECK(deleted[0] == 5 && deleted[1] == 30 && deleted[2] == 11);

    MPI_Comm_set_errhandler(first, MPI_ERRORS_RETURN);
    EQUAL(class_of(MPI_Comm_set_attr(first, MPI_TAG_UB, NULL)), MPI_ERR_KEYVAL);
    EQUAL(class_of(MPI_Comm_set_attr(first, MPI_KEYVAL_INVALID, NULL)), MPI_ERR_KEYVAL);
    MPI_Comm_create_keyval(refuse, MPI_COMM_NULL_DELETE_FN, &refusing, NULL);
    MPI_Comm_set_attr(first, refusing, NULL);
    CHECK(MPI_Comm_dup(first, &second) != MPI_SUCCESS);
    MPI_Comm_free(&first);

    CHECK(*(int *)attribute(WORLD, MPI_TAG_UB) >= 32767);
    EQUAL(*(int *)attribute(WORLD, MPI_IO), MPI_ANY_SOURCE);
    CHECK(*(int *)attribute(WORLD, MPI_LASTUSEDCODE) >= MPI_ERR_LASTCODE);
}

static void datatypes_and_windows(void) {
    int key, found, *unit;
    void *value;
    MPI_Datatype copy;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
    MPI_Type_set_attr(MPI_INT, key, &key);
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_get_attr(copy, key, &value, &found);
    CHECK(found && value == &key);
    MPI_Type_delete_attr(MPI_INT, key);
    MPI_Type_free(&copy);
    MPI_Type_free_keyval(&key);

    MPI_Win win;
    double *base;
    MPI_Win_allocate(24, 8, MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_get_attr(win, MPI_WIN_BASE, &value, &found);
    CHECK(found && value == base);
    MPI_Win_get_attr(win, MPI_WIN_SIZE, &value, &found);
    EQUAL(*(MPI_Aint *)value, 24);
    MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, &unit, &found);
    EQUAL(*unit, 8);
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &unit, &found);
    EQUAL(*unit, MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_free(&win);
}

static void infos(void) {
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_KEY + 1];
    int found, length = 3;
    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "red");
    MPI_Info_set(info, "shape", "round");
    MPI_Info_set(info, "colour", "yellow");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "colour");
    MPI_Info_get_nthkey(info, 0, text);
    CHECK(!strcmp(text, "shape"));
    MPI_Info_get_string(copy, "colour", &length, text, &found);
    CHECK(found && length == 7 && !strcmp(text, "ye"));
    MPI_Info_get_valuelen(info, "colour", &length, &found);
    CHECK(!found && length == 7);
    MPI_Info_get_nkeys(copy, &length);
    EQUAL(length, 2);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EQUAL(class_of(MPI_Info_delete(info, "colour")), MPI_ERR_INFO_NOKEY);
    EQUAL(class_of(MPI_Info_set(info, "", "none")), MPI_ERR_INFO_KEY);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
    CHECK(info == MPI_INFO_NULL);
}

int main(void) {
    begin();
    communicators();
    datatypes_and_windows();
    infos();
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return end() || !finalized_self;
}
