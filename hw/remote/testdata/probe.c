/*
 * A device for the tests, with every callback. It reads its struct smad_info from
 * its standard input, gives fixed values, prints each write, and aborts if the
 * library lets a bad request through.
 */
#include <assert.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "smad_remote.h"

static struct smad_server *server;
static struct smad_device device;

static int get_node(void *user, struct smad_node *node)
{
	assert(user == &device);
	node->guid = 0x1122334455667788;
	node->port_state_change = 7;
	strcpy(node->config.description, "probe");
	return SMAD_OK;
}

/* The lifetime is the status to return. */
static int set_node(void *user, const struct smad_node_config *config)
{
	(void)user;
	return config->life_time;
}

static int get_port(void *user, uint8_t port, struct smad_port *state)
{
	(void)user;
	assert(port <= device.info.num_ports);
	state->state = SMAD_ACTIVE;
	state->config.lid = 0x100u + port;
	return SMAD_OK;
}

static int set_port(void *user, uint8_t port, const struct smad_port_config *config)
{
	(void)user;
	assert(port <= device.info.num_ports);
	printf("port %d lid %u\n", port, config->lid);
	return SMAD_OK;
}

/* Floods the daemon with events, and then raises one that must not be lost. */
static void flood(uint8_t port)
{
	struct smad_event bad_key = { .kind = SMAD_EVENT_BAD_PKEY, .port = port };
	struct smad_event last = { .kind = SMAD_EVENT_FLOW_WATCHDOG, .port = port };

	for (int i = 0; i < 20000; i++)
		smad_raise(server, &bad_key);
	smad_raise(server, &last);
}

/* Some commands stand for things that the hardware does. */
static int control(void *user, uint8_t port, enum smad_command command)
{
	struct smad_event bad_key = { .kind = SMAD_EVENT_BAD_QKEY, .port = port, .q_key = 0xbad };
	struct smad_event reset = { .kind = SMAD_EVENT_RESET };

	(void)user;
	assert(port <= device.info.num_ports && command != SMAD_SLEEP);
	if (command == SMAD_CLEAR_QKEY_VIOLATIONS)
		smad_raise(server, &bad_key);
	if (command == SMAD_CLEAR_PKEY_VIOLATIONS)
		flood(port);
	if (command == SMAD_REREGISTER)
		smad_raise(server, &reset);
	return SMAD_OK;
}

static int read_table(void *user, struct smad_table table, size_t offset, void *data, size_t length)
{
	(void)user;
	assert(offset + length <= smad_table_size(&device.info, table));
	for (size_t i = 0; i < length; i++)
		((uint8_t *)data)[i] = (uint8_t)(table.kind + (offset + i) % 251);
	return SMAD_OK;
}

static int write_table(void *user, struct smad_table table, size_t offset, const void *data, size_t length)
{
	(void)user;
	assert(offset + length <= smad_table_size(&device.info, table));
	if (length > 0)
		printf("table %d port %d at %zu ends with %d\n", table.kind, table.port, offset, ((const uint8_t *)data)[length - 1]);
	return SMAD_OK;
}

static int write_tables(void *user, enum smad_table_kind kind, const struct smad_table_set *set, size_t offset, const void *data, size_t length)
{
	(void)user;
	(void)data;
	printf("tables %d ports %#x at %zu length %zu\n", kind, (unsigned)set->ports[0], offset, length);
	return SMAD_OK;
}

static int commit(void *user)
{
	(void)user;
	printf("commit\n");
	return SMAD_OK;
}

/* A request comes straight back, as if it had arrived. */
static void transmit(void *user, const struct smad_packet *packet, const void *mad, size_t length)
{
	enum { METHOD_AT = 3, RESPONSE = 0x80 };

	(void)user;
	if (!(((const uint8_t *)mad)[METHOD_AT] & RESPONSE))
		smad_receive(server, packet, mad, length);
}

static const struct smad_counter_info counters[] = {
	{ .kind = SMAD_COUNT_XMIT_DATA, .bits = 64 },
	{ .kind = SMAD_COUNT_VL_RCV_PKTS, .indexes = 0x8001, .bits = 64, .mode = SMAD_STICKS, .max_rate = 1000 },
};

static int read_counters(void *user, uint8_t port, const struct smad_counter *which, uint64_t *values, size_t count)
{
	(void)user;
	for (size_t i = 0; i < count; i++) {
		assert(which[i].index == 0 || (which[i].kind == SMAD_COUNT_VL_RCV_PKTS && which[i].index == 15));
		values[i] = 1000u * port + which[i].index;
	}
	return SMAD_OK;
}

static int clear_counter(void *user, uint8_t port, struct smad_counter counter)
{
	(void)user;
	printf("clear port %d index %d\n", port, counter.index);
	return SMAD_OK;
}

static struct smad_device device = {
	.user = &device,
	.get_node = get_node,
	.set_node = set_node,
	.get_port = get_port,
	.set_port = set_port,
	.control = control,
	.read_table = read_table,
	.write_table = write_table,
	.missing_commands = 1 << SMAD_SLEEP,
	.transmit = transmit,
	.write_tables = write_tables,
	.commit = commit,
	.counters = counters,
	.num_counters = 2,
	.read_counters = read_counters,
	.clear_counter = clear_counter,
};

int main(int argc, char **argv)
{
	if (argc != 2 || fread(&device.info, sizeof(device.info), 1, stdin) != 1)
		return 2;
	server = smad_listen(argv[1], &device);
	if (!server) {
		perror(argv[1]);
		return 1;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("listening\n");
	for (;;) {
		struct pollfd fd = { .fd = smad_fd(server), .events = POLLIN };

		poll(&fd, 1, -1);
		smad_process(server);
	}
}
