/* A client of Slurm's libpmi2. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) if ((call) != PMI2_SUCCESS) { fprintf(stderr, "failed: %s\n", #call); exit(1); }

int main(void) {
	int spawned, size, rank, program, found, length, local[8], count;
	char job[PMI2_MAX_VALLEN], key[PMI2_MAX_KEYLEN], value[PMI2_MAX_VALLEN], mapping[PMI2_MAX_VALLEN], first[PMI2_MAX_VALLEN];

	MUST(PMI2_Init(&spawned, &size, &rank, &program));
	MUST(PMI2_Job_GetId(job, sizeof job));
	MUST(PMI2_Info_GetJobAttr("PMI_process_mapping", mapping, sizeof mapping, &found));
	MUST(PMI2_Info_GetNodeAttrIntArray("localRanks", local, 8, &count, &found));

	sprintf(value, "from %d; a=b", rank);
	if (rank == local[0])
		MUST(PMI2_Info_PutNodeAttr("first", value));
	MUST(PMI2_Info_GetNodeAttr("first", first, sizeof first, &found, 1));

	sprintf(key, "key-%d", rank);
	MUST(PMI2_KVS_Put(key, value));
	MUST(PMI2_KVS_Fence());
	sprintf(key, "key-%d", (rank + 1) % size);
	MUST(PMI2_KVS_Get(job, PMI2_ID_NULL, key, value, sizeof value, &length));

	printf("%d %s [%s] [%s]\n", rank, mapping, first, value);
	return PMI2_Finalize();
}
