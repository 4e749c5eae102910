/*
 * umad_client IN_FLIGHT MILLISECONDS
 *
 * Keeps four-hop Get(NodeInfo) requests in flight through libibumad, from H0 of
 * a two-level fat tree of radix 8, and prints the replies a second.
 */
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	MAD_SIZE = 256,
	CLASS_DIRECTED = 0x81,
	METHOD_GET = 0x01,
	METHOD_GET_RESP = 0x81,
	NODE_INFO = 0x11,
	PERMISSIVE_LID = 0xffff,
	TIMEOUT_MS = 10000,
	GUID_END_OFFSET = 64 + 19,
	H31_GUID_END = 0x3e,
};

static void fail(const char *what)
{
	fprintf(stderr, "umad_client: %s\n", what);
	exit(1);
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void send_request(int port, int agent, void *umad)
{
	static const uint8_t path[] = { 0, 1, 5, 8, 4 };
	static uint32_t tid;
	uint8_t *mad = umad_get_mad(umad);

	tid++;
	memset(umad, 0, umad_size() + MAD_SIZE);
	mad[0] = 1; /* base version */
	mad[1] = CLASS_DIRECTED;
	mad[2] = 1; /* class version */
	mad[3] = METHOD_GET;
	mad[7] = sizeof(path) - 1; /* hop count */
	memcpy(mad + 12, &tid, sizeof(tid));
	mad[17] = NODE_INFO;
	memset(mad + 32, 0xff, 4); /* DrSLID and DrDLID */
	memcpy(mad + 128, path, sizeof(path));
	umad_set_addr(umad, PERMISSIVE_LID, 0, 0, 0);
	if (umad_send(port, agent, umad, MAD_SIZE, TIMEOUT_MS, 0) < 0)
		fail("cannot send");
}

/* umad_recv polls, and then reads. */
static void receive_reply(int port, void *umad)
{
	const uint8_t *mad = umad_get_mad(umad);
	int length = MAD_SIZE;

	if (umad_recv(port, umad, &length, TIMEOUT_MS) < 0)
		fail("cannot receive");
	if (umad_status(umad) != 0 || mad[3] != METHOD_GET_RESP || mad[GUID_END_OFFSET] != H31_GUID_END)
		fail("a wrong reply");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		fail("want IN_FLIGHT and MILLISECONDS");
	int in_flight = atoi(argv[1]);
	double length = atoi(argv[2]) / 1e3;

	int port = umad_open_port(NULL, 0);
	if (port < 0)
		fail("cannot open the port");
	int agent = umad_register(port, CLASS_DIRECTED, 1, 0, NULL);
	void *umad = umad_alloc(1, umad_size() + MAD_SIZE);
	if (agent < 0 || umad == NULL)
		fail("cannot register");

	double began = seconds();
	long replies = 0;
	for (int i = 0; i < in_flight; i++)
		send_request(port, agent, umad);
	while (seconds() - began < length) {
		receive_reply(port, umad);
		replies++;
		send_request(port, agent, umad);
	}
	printf("%.0f\n", replies / (seconds() - began));
	for (int i = 0; i < in_flight; i++)
		receive_reply(port, umad);
	return 0;
}
