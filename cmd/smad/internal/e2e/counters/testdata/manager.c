/*
 * Sends what no stock tool does, through libibumad.
 *
 *   manager ask LID HEX    sends the MAD that starts with these bytes, and wants status 0.
 *                          libibmad prints the reply, if that is a PortSamplesResult.
 *   manager repress KEY    prints one trap of congestion control, and represses it.
 */
#include <endian.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From libibmad, whose header is not installed with the library. */
void mad_dump_portsamples_result(char *text, int text_size, void *data, int data_size);

enum { AT_CLASS = 1, AT_VERSION = 2, AT_METHOD = 3, AT_STATUS = 4, AT_ATTRIBUTE = 17, AT_KEY = 24, AT_DATA = 64, MAD_SIZE = 256 };
enum { PERFORMANCE = 0x04, SAMPLES_RESULT = 0x11, CONGESTION = 0x21, CONGESTION_VERSION = 2 };
enum { GET = 1, TRAP = 5, TRAP_REPRESS = 7, GET_RESP = 0x81 };
enum { GENERAL_QP = 1, TIMEOUT_MS = 20000 };

static const unsigned general_qkey = 0x80010000;

static int port;
static void *umad;
static uint8_t *mad;

static int must(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "%s: %s\n", what, strerror(-result));
		exit(1);
	}
	return result;
}

static void receive(void)
{
	int length = MAD_SIZE;

	must(umad_recv(port, umad, &length, -1), "umad_recv");
	must(-umad_status(umad), "the reply");
}

static int ask(int lid, const char *hex)
{
	char text[4096];

	for (size_t i = 0; i < strlen(hex) / 2 && i < MAD_SIZE; i++)
		sscanf(hex + 2 * i, "%2hhx", &mad[i]);
	int agent = must(umad_register(port, mad[AT_CLASS], mad[AT_VERSION], 0, NULL), "umad_register");
	umad_set_addr(umad, lid, GENERAL_QP, 0, general_qkey);
	must(umad_send(port, agent, umad, MAD_SIZE, TIMEOUT_MS, 0), "umad_send");
	receive();
	if (mad[AT_STATUS] != 0 || mad[AT_STATUS + 1] != 0) {
		printf("status %02x%02x\n", mad[AT_STATUS], mad[AT_STATUS + 1]);
		return 1;
	}
	if (mad[AT_CLASS] == PERFORMANCE && mad[AT_ATTRIBUTE] == SAMPLES_RESULT) {
		mad_dump_portsamples_result(text, sizeof(text), mad + AT_DATA, MAD_SIZE - AT_DATA);
		fputs(text, stdout);
	}
	return 0;
}

static int repress(uint64_t key)
{
	long methods[16 / sizeof(long)] = { 1 << TRAP };
	int agent = must(umad_register(port, CONGESTION, CONGESTION_VERSION, 0, methods), "umad_register");

	receive();
	for (int i = AT_DATA; i < MAD_SIZE; i++)
		printf("%02x", mad[i]);
	putchar('\n');

	key = htobe64(key);
	memcpy(mad + AT_KEY, &key, sizeof(key));
	mad[AT_METHOD] = TRAP_REPRESS;
	umad_set_addr(umad, be16toh(umad_get_mad_addr(umad)->lid), GENERAL_QP, 0, general_qkey);
	must(umad_send(port, agent, umad, MAD_SIZE, 0, 0), "umad_send");

	/* The reply to a Get behind it shows that the repress has arrived. */
	mad[AT_METHOD] = GET;
	must(umad_send(port, agent, umad, MAD_SIZE, TIMEOUT_MS, 0), "umad_send");
	while (mad[AT_METHOD] != GET_RESP)
		receive();
	return 0;
}

int main(int argc, char **argv)
{
	port = must(umad_open_port(NULL, 0), "umad_open_port");
	umad = umad_alloc(1, umad_size() + MAD_SIZE);
	mad = umad_get_mad(umad);
	if (argc == 4 && strcmp(argv[1], "ask") == 0)
		return ask(atoi(argv[2]), argv[3]);
	if (argc == 3 && strcmp(argv[1], "repress") == 0)
		return repress(strtoull(argv[2], NULL, 0));
	fputs("usage: manager ask LID HEX | manager repress KEY\n", stderr);
	return 2;
}
