/*
 * An example: an InfiniBand switch of eight ports, served to the smad daemon.
 * Its state is in memory, and its ports are cabled to smad's test bench.
 *
 *	cc -o switch switch.c wire.c smad_remote.c
 *	./switch device.sock 1=port1.sock 2=port2.sock
 */
#define _GNU_SOURCE

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "smad_remote.h"
#include "wire.h"

enum {
	NUM_PORTS = 8,
	LINEAR_CAP = 4096,
	MULTICAST_CAP = 256,
	PARTITION_CAP = 8,
	NO_ROUTE = 0xff,
	FIRST_MULTICAST_LID = 0xc000,
	PERMISSIVE_LID = 0xffff,
};

static const uint64_t GUID = 0x0200000000c00001;

static const struct smad_counter_info counters[] = {
	{ .kind = SMAD_COUNT_XMIT_DATA, .bits = 32 },
	{ .kind = SMAD_COUNT_RCV_DATA, .bits = 32 },
	{ .kind = SMAD_COUNT_XMIT_PKTS, .bits = 32 },
	{ .kind = SMAD_COUNT_RCV_PKTS, .bits = 32 },
	{ .kind = SMAD_COUNT_LINK_DOWNED, .bits = 32 },
	{ .kind = SMAD_COUNT_RCV_SWITCH_RELAY_ERRORS, .bits = 32 },
	{ .kind = SMAD_COUNT_XMIT_DISCARDS, .bits = 32 },
};

struct port {
	struct smad_port state;
	struct wire wire;
	uint8_t sl_to_vl[NUM_PORTS + 1][8]; /* by the port of arrival */
	uint32_t counts[SMAD_COUNT_XMIT_DISCARDS + 1]; /* by kind */
};

static struct smad_server *server;
static struct smad_node node;
static struct port ports[NUM_PORTS + 1];
static uint8_t guids[8];
static uint8_t p_keys[2 * PARTITION_CAP];
static uint8_t linear[LINEAR_CAP];
static uint8_t multicast[2 * MULTICAST_CAP];

/* Links */

static void link_changed(uint8_t port)
{
	struct smad_event event = { .kind = SMAD_EVENT_LINK_CHANGED, .port = port };

	node.port_state_change = 1;
	smad_raise(server, &event);
}

static void drop_link(struct port *p, uint8_t phys)
{
	if (p->state.state > SMAD_DOWN)
		p->counts[SMAD_COUNT_LINK_DOWNED]++;
	p->state.state = SMAD_DOWN;
	p->state.phys = phys;
}

static void retrain(struct port *p, uint8_t phys)
{
	drop_link(p, phys);
	wire_offer(&p->wire, phys, p->state.config.width_enabled, p->state.config.speed_enabled);
}

void on_link_up(uint8_t port, uint8_t width, uint16_t speed)
{
	struct smad_port *state = &ports[port].state;

	state->state = SMAD_INIT;
	state->phys = SMAD_PHYS_LINK_UP;
	state->width_active = width;
	state->speed_active = speed;
	link_changed(port);
}

void on_link_down(uint8_t port)
{
	struct port *p = &ports[port];
	const struct smad_port_config *config = &p->state.config;

	if (p->state.state == SMAD_DOWN)
		return;
	/* The bench may have trained the link again already, and a needless offer would drop that. */
	if (wire_offers(&p->wire, config->down_default, config->width_enabled, config->speed_enabled))
		drop_link(p, config->down_default);
	else
		retrain(p, config->down_default);
	link_changed(port);
}

/* Forwarding */

static bool passes(const struct port *p, const uint8_t *frame)
{
	return p->state.state >= (frame_is_smp(frame) ? SMAD_INIT : SMAD_ACTIVE);
}

static uint32_t words(size_t frame_length)
{
	return (uint32_t)frame_length / 4; /* which leaves out the VCRC */
}

static void send_out(uint8_t port, const uint8_t *frame, size_t length)
{
	struct port *p = &ports[port];

	if (!passes(p, frame)) {
		p->counts[SMAD_COUNT_XMIT_DISCARDS]++;
		return;
	}
	p->counts[SMAD_COUNT_XMIT_PKTS]++;
	p->counts[SMAD_COUNT_XMIT_DATA] += words(length);
	wire_send(&p->wire, frame, length);
}

static void send_to_daemon(uint8_t from, const uint8_t *frame, size_t length)
{
	struct smad_packet packet = { .port = from };
	const uint8_t *mad;
	size_t mad_length = frame_to_mad(frame, length, &packet, &mad);

	if (mad_length > 0)
		smad_receive(server, &packet, mad, mad_length); /* the manager retries what is lost */
}

static void replicate(uint8_t from, unsigned entry, const uint8_t *frame, size_t length)
{
	unsigned mask = (unsigned)multicast[2 * entry] << 8 | multicast[2 * entry + 1];

	for (uint8_t port = 1; port <= NUM_PORTS; port++) {
		if (port != from && (mask >> port & 1))
			send_out(port, frame, length);
	}
}

static void forward(uint8_t from, const uint8_t *frame, size_t length)
{
	unsigned dlid = frame_dlid(frame);
	unsigned to = NO_ROUTE;

	if (dlid >= FIRST_MULTICAST_LID && dlid < FIRST_MULTICAST_LID + MULTICAST_CAP) {
		replicate(from, dlid - FIRST_MULTICAST_LID, frame, length);
		return;
	}
	if (dlid == PERMISSIVE_LID || dlid == ports[0].state.config.lid)
		to = 0;
	else if (dlid < LINEAR_CAP && dlid <= node.config.linear_top)
		to = linear[dlid];

	if (to > NUM_PORTS || to == from)
		ports[from].counts[SMAD_COUNT_RCV_SWITCH_RELAY_ERRORS]++;
	else if (to == 0)
		send_to_daemon(from, frame, length);
	else
		send_out((uint8_t)to, frame, length);
}

void on_frame(uint8_t port, const uint8_t *frame, size_t length)
{
	struct port *p = &ports[port];

	if (!passes(p, frame))
		return;
	p->counts[SMAD_COUNT_RCV_PKTS]++;
	p->counts[SMAD_COUNT_RCV_DATA] += words(length);
	forward(port, frame, length);
}

/* The callbacks */

static void transmit(void *user, const struct smad_packet *packet, const void *mad, size_t length)
{
	uint8_t frame[MAX_FRAME];

	(void)user;
	if (packet->local)
		return; /* this switch has no software of its own */
	length = mad_to_frame(frame, packet, mad, length);
	if (packet->port == 0)
		forward(0, frame, length);
	else
		send_out(packet->port, frame, length);
}

static int get_node(void *user, struct smad_node *out)
{
	(void)user;
	*out = node;
	return SMAD_OK;
}

static int set_node(void *user, const struct smad_node_config *config)
{
	(void)user;
	node.config = *config;
	return SMAD_OK;
}

static int get_port(void *user, uint8_t port, struct smad_port *out)
{
	(void)user;
	*out = ports[port].state;
	return SMAD_OK;
}

static int set_port(void *user, uint8_t port, const struct smad_port_config *config)
{
	(void)user;
	ports[port].state.config = *config;
	return SMAD_OK;
}

static int control_link(struct port *p, enum smad_command command)
{
	switch (command) {
	case SMAD_ARM:
		if (p->state.state == SMAD_INIT)
			p->state.state = SMAD_ARMED;
		return SMAD_OK;
	case SMAD_ACTIVATE:
		if (p->state.state == SMAD_ARMED)
			p->state.state = SMAD_ACTIVE;
		return SMAD_OK;
	case SMAD_POLL:
		retrain(p, SMAD_PHYS_POLLING);
		return SMAD_OK;
	case SMAD_SLEEP:
		retrain(p, SMAD_PHYS_SLEEP);
		return SMAD_OK;
	case SMAD_DISABLE:
		retrain(p, SMAD_PHYS_DISABLED);
		return SMAD_OK;
	default:
		return SMAD_UNSUPPORTED;
	}
}

static int control(void *user, uint8_t port, enum smad_command command)
{
	(void)user;
	switch (command) {
	case SMAD_CLEAR_PORT_STATE_CHANGE:
		node.port_state_change = 0;
		return SMAD_OK;
	case SMAD_CLEAR_PKEY_VIOLATIONS: /* it checks no keys, and has no clients */
	case SMAD_CLEAR_QKEY_VIOLATIONS:
	case SMAD_REREGISTER:
		return SMAD_OK;
	default:
		return port == 0 ? SMAD_UNSUPPORTED : control_link(&ports[port], command);
	}
}

/* The library has checked that the table exists, and holds the range. */
static uint8_t *find_table(struct smad_table table)
{
	switch (table.kind) {
	case SMAD_TABLE_GUIDS:
		return guids;
	case SMAD_TABLE_PKEYS:
		return p_keys;
	case SMAD_TABLE_SL_TO_VL:
		return ports[table.port].sl_to_vl[table.index];
	case SMAD_TABLE_LINEAR:
		return linear;
	default:
		return multicast;
	}
}

static int read_table(void *user, struct smad_table table, size_t offset, void *data, size_t length)
{
	(void)user;
	memcpy(data, find_table(table) + offset, length);
	return SMAD_OK;
}

static int write_table(void *user, struct smad_table table, size_t offset, const void *data, size_t length)
{
	(void)user;
	memcpy(find_table(table) + offset, data, length);
	return SMAD_OK;
}

static int read_counters(void *user, uint8_t port, const struct smad_counter *which, uint64_t *values, size_t count)
{
	(void)user;
	for (size_t i = 0; i < count; i++)
		values[i] = ports[port].counts[which[i].kind];
	return SMAD_OK;
}

static const struct smad_device device = {
	.info = {
		.type = SMAD_SWITCH,
		.num_ports = NUM_PORTS,
		.features = SMAD_HAS_SL_MAPPING | SMAD_HAS_SET_DESCRIPTION,
		.resp_time_value = 18,
		.guid_cap = 1,
		.partition_cap = PARTITION_CAP,
		.linear_cap = LINEAR_CAP,
		.multicast_cap = MULTICAST_CAP,
	},
	.get_node = get_node,
	.set_node = set_node,
	.get_port = get_port,
	.set_port = set_port,
	.control = control,
	.read_table = read_table,
	.write_table = write_table,
	.transmit = transmit,
	.counters = counters,
	.num_counters = sizeof(counters) / sizeof(*counters),
	.read_counters = read_counters,
};

/* The program */

static void power_on_port(struct port *p)
{
	enum { MTU_4096 = 5, ONE_VL = 1 };
	struct smad_port *state = &p->state;

	state->width_supported = SMAD_WIDTH_1X | SMAD_WIDTH_4X;
	state->speed_supported = SMAD_SDR | SMAD_DDR | SMAD_QDR;
	state->width_active = SMAD_WIDTH_4X;
	state->speed_active = SMAD_SDR;
	state->mtu_cap = MTU_4096;
	state->vl_cap = ONE_VL;
	state->config.width_enabled = state->width_supported;
	state->config.speed_enabled = state->speed_supported;
	state->config.neighbor_mtu = state->mtu_cap;
	state->config.operational_vls = state->vl_cap;
	state->config.down_default = SMAD_PHYS_POLLING;
	p->wire.fd = -1;
	retrain(p, SMAD_PHYS_POLLING);
}

static void power_on(void)
{
	struct smad_port *port0 = &ports[0].state;

	node.guid = GUID;
	node.system_image_guid = GUID;
	strcpy(node.config.description, "switch in C");
	node.config.default_multicast_primary_port = NO_ROUTE;
	node.config.default_multicast_not_primary_port = NO_ROUTE;
	for (int n = 0; n <= NUM_PORTS; n++)
		power_on_port(&ports[n]);
	port0->guid = GUID;
	port0->state = SMAD_ACTIVE;
	port0->phys = SMAD_PHYS_LINK_UP;
	port0->config.prefix = (uint64_t)0xfe80 << 48;
	memset(p_keys, 0xff, 2); /* the default partition */
	memset(linear, NO_ROUTE, sizeof(linear));
}

/* Takes an argument such as 1=port1.sock. */
static bool add_cable(const char *argument)
{
	char *end;
	unsigned long port = strtoul(argument, &end, 10);

	if (*end != '=' || port < 1 || port > NUM_PORTS)
		return false;
	ports[port].wire.path = end + 1;
	return true;
}

static void serve(void)
{
	enum { REDIAL_MS = 50 };

	for (;;) {
		struct pollfd fds[NUM_PORTS + 1] = { { .fd = smad_fd(server), .events = POLLIN } };

		for (int n = 1; n <= NUM_PORTS; n++) {
			wire_dial(&ports[n].wire);
			fds[n] = (struct pollfd){ .fd = ports[n].wire.fd, .events = POLLIN };
		}
		poll(fds, NUM_PORTS + 1, REDIAL_MS);
		if (fds[0].revents)
			smad_process(server);
		for (uint8_t n = 1; n <= NUM_PORTS; n++) {
			if (fds[n].revents)
				wire_read(&ports[n].wire, n);
		}
	}
}

int main(int argc, char **argv)
{
	bool understood = argc >= 2;

	power_on();
	for (int i = 2; understood && i < argc; i++)
		understood = add_cable(argv[i]);
	if (!understood) {
		fprintf(stderr, "usage: switch SOCKET [PORT=CABLE]...\n");
		return 2;
	}
	server = smad_listen(argv[1], &device);
	if (!server) {
		perror(argv[1]);
		return 1;
	}
	serve();
}
