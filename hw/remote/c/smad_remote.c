/* The device's side of the protocol that docs/remote.md describes. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "smad_remote.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
	MAGIC = 0x64616d73, /* "smad" on a little-endian machine */
	VERSION = 1,
	MAX_DATA = 4096, /* of a table, in one message */
	MAX_BODY = MAX_DATA + 128,
	MAX_COUNTERS = 128,
	MIN_MAD = 24,
	MAX_MAD = 2048,
};

enum message_type {
	HELLO = 1,
	GET_NODE = 2,
	SET_NODE = 3,
	GET_PORT = 4,
	SET_PORT = 5,
	CONTROL = 6,
	READ_TABLE = 7,
	WRITE_TABLE = 8,
	WRITE_TABLES = 9,
	COMMIT = 10,
	READ_COUNTERS = 11,
	CLEAR_COUNTER = 12,
	PACKET = 0x40,
	EVENT = 0x41,
	REPLY = 0x80, /* added to the request's type */
};

struct header {
	uint8_t type;
	uint8_t status;
	uint8_t port;
	uint8_t command;
	uint32_t id;
};

struct greeting {
	uint32_t magic;
	uint32_t version;
};

enum { CAN_TRANSMIT = 1 << 0, NEEDS_COMMIT = 1 << 1 };

/* The reply to HELLO. The counters' descriptions follow it. */
struct description {
	struct greeting greeting;
	uint64_t session;
	uint32_t flags;
	uint32_t missing_commands;
	struct smad_info info;
};

struct range {
	struct smad_table table;
	uint32_t offset;
	uint32_t length;
};

/* A request or a reply, aligned so that callbacks can work on it in place. */
struct message {
	struct header header;
	union {
		uint8_t bytes[MAX_BODY];
		struct greeting greeting;
		struct description description;
		struct smad_node node;
		struct smad_node_config node_config;
		struct smad_port port;
		struct smad_port_config port_config;
		struct range range;
		struct smad_table_set set;
		struct smad_packet packet;
		struct smad_counter counters[MAX_COUNTERS];
		uint64_t values[MAX_COUNTERS];
	} body;
	size_t length; /* of the body */
};

_Static_assert(offsetof(struct message, body) == sizeof(struct header), "a message is sent in one piece");

enum {
	MAX_WAITING = 256, /* events that carry a packet or a GID */
	MAX_BURST = 64,    /* messages in one smad_process */
};

struct smad_server {
	const struct smad_device *device;
	struct sockaddr_un address;
	int epoll;
	int retry_timer;
	bool starved; /* there was no descriptor for the last connection */
	int listener;
	int daemon; /* the connection, or -1 */
	bool greeted;
	int buffer_size; /* the connection's SO_SNDBUF */
	uint64_t session;

	/* The events that wait. Those that carry nothing are one bit for each port and kind. */
	uint32_t pending[256];
	struct smad_event waiting[MAX_WAITING];
	size_t num_waiting;
	bool wants_room; /* epoll watches for room to send them */

	struct message request;
	struct message reply;
};

/* Ports and tables */

static bool has(const struct smad_info *info, enum smad_feature feature)
{
	return (info->features & feature) != 0;
}

static bool has_port(const struct smad_info *info, unsigned port)
{
	return port <= info->num_ports && (port != 0 || info->type == SMAD_SWITCH);
}

static bool is_end_port(const struct smad_info *info, unsigned port)
{
	return port == 0 || info->type != SMAD_SWITCH;
}

static bool has_link(const struct smad_info *info, unsigned port)
{
	return port != 0 || has(info, SMAD_HAS_ENHANCED_PORT0);
}

static bool throttles(const struct smad_info *info, unsigned port)
{
	return is_end_port(info, port) && has_link(info, port) && info->congestion_table_cap > 0;
}

/* Returns how many tables of a kind one port has. */
static unsigned num_indexes(const struct smad_info *info, enum smad_table_kind kind)
{
	switch (kind) {
	case SMAD_TABLE_SL_TO_VL:
	case SMAD_TABLE_SC_TO_SC:
	case SMAD_TABLE_SC_TO_SC_EXTENDED:
		return info->type == SMAD_SWITCH ? info->num_ports + 1u : 1;
	case SMAD_TABLE_MULTICAST:
		return info->num_ports / 16u + 1;
	case SMAD_TABLE_PORT_GROUPS:
		return info->num_ports / 64u + 1;
	default:
		return 1;
	}
}

static size_t size_if(bool exists, size_t size)
{
	return exists ? size : 0;
}

enum { LINK_SETTINGS_SIZE = 242, MAP_SIZE = 32 };

static size_t omni_path_table_size(const struct smad_info *info, struct smad_table t)
{
	bool end = is_end_port(info, t.port);
	bool cabled = t.port != 0;

	switch (t.kind) {
	case SMAD_TABLE_LINK_SETTINGS:
		return LINK_SETTINGS_SIZE;
	case SMAD_TABLE_SL_TO_SC:
	case SMAD_TABLE_SC_TO_SL:
		return size_if(end, MAP_SIZE);
	case SMAD_TABLE_SC_TO_SC:
		return size_if(!end && t.index != 0, MAP_SIZE);
	case SMAD_TABLE_SC_TO_SC_EXTENDED:
		return size_if(!end && t.index != 0 && has(info, SMAD_HAS_EXTENDED_SC_TO_SC), MAP_SIZE);
	case SMAD_TABLE_SC_TO_VLR:
		return size_if(has(info, SMAD_HAS_RECEIVE_VL_MAPPING), MAP_SIZE);
	case SMAD_TABLE_SC_TO_VLT:
		return MAP_SIZE;
	case SMAD_TABLE_SC_TO_VLNT:
		return size_if(cabled, MAP_SIZE);
	case SMAD_TABLE_VL_ARB_PREEMPT:
		return size_if(has_link(info, t.port), 2u * info->vl_arb_preempt_cap);
	case SMAD_TABLE_PREEMPT_MATRIX:
		return size_if(has_link(info, t.port) && info->vl_arb_preempt_cap > 0, 128);
	case SMAD_TABLE_BUFFER_CONTROL:
		return size_if(cabled, 132);
	case SMAD_TABLE_CABLE:
		return size_if(cabled, 640);
	case SMAD_TABLE_PORT_GROUP_FORWARDING:
		return size_if(!cabled, info->port_group_forwarding_cap);
	case SMAD_TABLE_PORT_GROUPS:
		return size_if(!cabled, 8u * info->port_group_cap);
	case SMAD_TABLE_SWITCH_CONGESTION_LOG:
		return size_if(!cabled, 1576);
	case SMAD_TABLE_HFI_CONGESTION:
		return size_if(throttles(info, t.port), 198);
	case SMAD_TABLE_HFI_CONGESTION_LOG:
		return size_if(throttles(info, t.port), 1548);
	default:
		return 0;
	}
}

static size_t infiniband_table_size(const struct smad_info *info, struct smad_table t)
{
	bool congestion = has(info, SMAD_HAS_CONGESTION_MANAGEMENT);

	switch (t.kind) {
	case SMAD_TABLE_CONGESTION_KEY:
		return size_if(congestion && is_end_port(info, t.port), 16);
	case SMAD_TABLE_CONGESTION_LOG:
		return size_if(congestion && is_end_port(info, t.port), 220);
	case SMAD_TABLE_CA_CONGESTION:
		return size_if(congestion && throttles(info, t.port), 132);
	case SMAD_TABLE_HIERARCHY:
		return 64u * info->hierarchy_cap;
	default:
		return 0;
	}
}

size_t smad_table_size(const struct smad_info *info, struct smad_table t)
{
	bool end = is_end_port(info, t.port);
	bool omni_path = has(info, SMAD_HAS_OMNI_PATH);
	bool congestion = omni_path || has(info, SMAD_HAS_CONGESTION_MANAGEMENT);

	if (!has_port(info, t.port) || t.index >= num_indexes(info, t.kind))
		return 0;
	switch (t.kind) {
	case SMAD_TABLE_GUIDS:
		return size_if(end, 8u * info->guid_cap);
	case SMAD_TABLE_PKEYS:
		return 2u * (end ? info->partition_cap : info->partition_enforcement_cap);
	case SMAD_TABLE_SL_TO_VL:
		return size_if(has(info, SMAD_HAS_SL_MAPPING), 8);
	case SMAD_TABLE_VL_ARB_LOW:
		return size_if(has_link(info, t.port), 2u * info->vl_arb_low_cap);
	case SMAD_TABLE_VL_ARB_HIGH:
		return size_if(has_link(info, t.port), 2u * info->vl_arb_high_cap);
	case SMAD_TABLE_LINEAR:
		return size_if(t.port == 0, info->linear_cap);
	case SMAD_TABLE_RANDOM:
		return size_if(t.port == 0, 4u * info->random_cap);
	case SMAD_TABLE_MULTICAST:
		return size_if(t.port == 0, 2u * info->multicast_cap);
	case SMAD_TABLE_SWITCH_CONGESTION:
		return size_if(congestion && t.port == 0, 76);
	case SMAD_TABLE_PORT_CONGESTION:
		return size_if(congestion && info->type == SMAD_SWITCH, 4);
	case SMAD_TABLE_CONGESTION_CONTROL:
		return size_if(congestion && throttles(info, t.port), 2 + 128u * info->congestion_table_cap);
	default:
		return omni_path ? omni_path_table_size(info, t) : infiniband_table_size(info, t);
	}
}

static bool has_range(const struct smad_info *info, const struct range *range)
{
	size_t size = smad_table_size(info, range->table);

	return size > 0 && range->length <= MAX_DATA && range->length <= size && range->offset <= size - range->length;
}

static bool has_counter(const struct smad_device *device, struct smad_counter counter)
{
	unsigned indexes = 1;

	if (counter.kind >= SMAD_COUNT_LANE_ERROR_DETECTION)
		indexes = 12;
	else if (counter.kind >= SMAD_COUNT_VL_RCV_DATA)
		indexes = 16;
	for (size_t i = 0; i < device->num_counters; i++) {
		const struct smad_counter_info *info = &device->counters[i];

		if (info->kind == counter.kind && counter.index < indexes)
			return info->indexes == 0 || (info->indexes >> counter.index & 1);
	}
	return false;
}

/* Requests. Each function checks the request, fills in the reply, and returns its status. */

static int hello(struct smad_server *s)
{
	const struct smad_device *device = s->device;
	const struct greeting *greeting = &s->request.body.greeting;
	struct description *description = &s->reply.body.description;
	size_t counters_size = device->num_counters * sizeof(*device->counters);

	if (s->request.length < sizeof(*greeting) || greeting->magic != MAGIC || greeting->version < VERSION)
		return SMAD_UNSUPPORTED;
	*description = (struct description){
		.greeting = { .magic = MAGIC, .version = VERSION },
		.session = s->session,
		.missing_commands = device->missing_commands,
		.info = device->info,
	};
	if (device->transmit)
		description->flags |= CAN_TRANSMIT;
	if (device->commit)
		description->flags |= NEEDS_COMMIT;
	if (counters_size > 0)
		memcpy(s->reply.body.bytes + sizeof(*description), device->counters, counters_size);
	s->reply.length = sizeof(*description) + counters_size;
	s->greeted = true;
	return SMAD_OK;
}

/* Adds zeroed bytes to the reply, and returns them. */
static void *grow_reply(struct smad_server *s, size_t size)
{
	void *start = s->reply.body.bytes + s->reply.length;

	s->reply.length += size;
	return memset(start, 0, size);
}

static int append_table(struct smad_server *s, struct smad_table table, size_t offset, size_t length)
{
	if (length == 0)
		return SMAD_OK;
	return s->device->read_table(s->device->user, table, offset, grow_reply(s, length), length);
}

/* On Omni-Path, PortInfo also needs the port's link settings and its first P_Keys. */
static int get_port(struct smad_server *s, uint8_t port)
{
	enum { MAX_KEYS_SIZE = 64 };
	const struct smad_device *device = s->device;
	struct smad_table settings = { .kind = SMAD_TABLE_LINK_SETTINGS, .port = port };
	struct smad_table keys = { .kind = SMAD_TABLE_PKEYS, .port = port };
	size_t keys_size = smad_table_size(&device->info, keys);
	int status = device->get_port(device->user, port, grow_reply(s, sizeof(struct smad_port)));

	if (status != SMAD_OK || !has(&device->info, SMAD_HAS_OMNI_PATH))
		return status;
	status = append_table(s, settings, 0, LINK_SETTINGS_SIZE);
	if (status != SMAD_OK)
		return status;
	return append_table(s, keys, 0, keys_size < MAX_KEYS_SIZE ? keys_size : MAX_KEYS_SIZE);
}

static int control(struct smad_server *s, uint8_t port, unsigned command)
{
	const struct smad_device *device = s->device;

	if (command < SMAD_ARM || command > SMAD_CLEAR_NEIGHBOR_DOWN_REASON || (device->missing_commands >> command & 1))
		return SMAD_UNSUPPORTED;
	return device->control(device->user, port, command);
}

static int read_table(struct smad_server *s)
{
	const struct range *range = &s->request.body.range;

	if (s->request.length != sizeof(*range) || !has_range(&s->device->info, range))
		return SMAD_FAILED;
	return append_table(s, range->table, range->offset, range->length);
}

/* Reads the range that starts at a byte of the request. Returns its data, or NULL if they do not end the request. */
static const void *take_write(const struct message *request, size_t start, struct range *range)
{
	if (request->length < start + sizeof(*range))
		return NULL;
	memcpy(range, request->body.bytes + start, sizeof(*range));
	start += sizeof(*range);
	return request->length - start == range->length ? request->body.bytes + start : NULL;
}

static int write_table(struct smad_server *s)
{
	const struct smad_device *device = s->device;
	struct range range;
	const void *data = take_write(&s->request, 0, &range);

	if (!data || !has_range(&device->info, &range))
		return SMAD_FAILED;
	return device->write_table(device->user, range.table, range.offset, data, range.length);
}

static bool in_set(const uint64_t set[4], unsigned n)
{
	return set[n / 64] >> n % 64 & 1;
}

/* Checks that each table of a set has the range and, unless data is NULL, writes it. */
static int visit_tables(const struct smad_device *device, const struct smad_table_set *set, struct range range, const void *data)
{
	for (unsigned port = 0; port <= UINT8_MAX; port++) {
		if (!in_set(set->ports, port))
			continue;
		for (unsigned index = 0; index <= UINT8_MAX; index++) {
			int status = SMAD_OK;

			if (!in_set(set->indexes, index))
				continue;
			range.table.port = (uint8_t)port;
			range.table.index = (uint8_t)index;
			if (!has_range(&device->info, &range))
				return SMAD_FAILED;
			if (data)
				status = device->write_table(device->user, range.table, range.offset, data, range.length);
			if (status != SMAD_OK)
				return status;
		}
	}
	return SMAD_OK;
}

static bool is_empty(const uint64_t set[4])
{
	return (set[0] | set[1] | set[2] | set[3]) == 0;
}

static int write_tables(struct smad_server *s)
{
	const struct smad_device *device = s->device;
	const struct smad_table_set *set = &s->request.body.set;
	struct range range;
	const void *data = take_write(&s->request, sizeof(*set), &range);

	if (!data || visit_tables(device, set, range, NULL) != SMAD_OK)
		return SMAD_FAILED;
	if (is_empty(set->ports) || is_empty(set->indexes))
		return SMAD_OK;
	if (device->write_tables)
		return device->write_tables(device->user, range.table.kind, set, range.offset, data, range.length);
	return visit_tables(device, set, range, data);
}

static int read_counters(struct smad_server *s, uint8_t port)
{
	const struct smad_device *device = s->device;
	const struct smad_counter *which = s->request.body.counters;
	size_t count = s->request.length / sizeof(*which);

	if (count == 0 || count > MAX_COUNTERS || s->request.length % sizeof(*which) != 0)
		return SMAD_FAILED;
	for (size_t i = 0; i < count; i++) {
		if (!has_counter(device, which[i]))
			return SMAD_FAILED;
	}
	return device->read_counters(device->user, port, which, grow_reply(s, count * sizeof(uint64_t)), count);
}

static int clear_counter(struct smad_server *s, uint8_t port)
{
	const struct smad_device *device = s->device;
	struct smad_counter counter = s->request.body.counters[0];

	if (s->request.length != sizeof(counter) || !has_counter(device, counter))
		return SMAD_FAILED;
	if (!device->clear_counter)
		return SMAD_UNSUPPORTED;
	return device->clear_counter(device->user, port, counter);
}

static int serve_port_request(struct smad_server *s)
{
	const struct smad_device *device = s->device;
	const struct message *request = &s->request;
	uint8_t port = request->header.port;

	if (!has_port(&device->info, port))
		return SMAD_FAILED;
	switch (request->header.type) {
	case GET_PORT:
		return get_port(s, port);
	case SET_PORT:
		if (request->length != sizeof(struct smad_port_config))
			return SMAD_FAILED;
		return device->set_port(device->user, port, &request->body.port_config);
	case CONTROL:
		return control(s, port, request->header.command);
	case READ_COUNTERS:
		return read_counters(s, port);
	default:
		return clear_counter(s, port);
	}
}

static int serve_request(struct smad_server *s)
{
	const struct smad_device *device = s->device;
	const struct message *request = &s->request;

	switch (request->header.type) {
	case HELLO:
		return hello(s);
	case GET_NODE:
		return device->get_node(device->user, grow_reply(s, sizeof(struct smad_node)));
	case SET_NODE:
		if (request->length != sizeof(struct smad_node_config))
			return SMAD_FAILED;
		return device->set_node(device->user, &request->body.node_config);
	case GET_PORT:
	case SET_PORT:
	case CONTROL:
	case READ_COUNTERS:
	case CLEAR_COUNTER:
		return serve_port_request(s);
	case READ_TABLE:
		return read_table(s);
	case WRITE_TABLE:
		return write_table(s);
	case WRITE_TABLES:
		return write_tables(s);
	case COMMIT:
		return device->commit ? device->commit(device->user) : SMAD_OK;
	default:
		return SMAD_UNSUPPORTED;
	}
}

/* The connection */

static void hang_up(struct smad_server *s)
{
	if (s->daemon < 0)
		return;
	/* A forked child may hold the descriptor too, so closing it is not enough. */
	epoll_ctl(s->epoll, EPOLL_CTL_DEL, s->daemon, NULL);
	shutdown(s->daemon, SHUT_RDWR);
	close(s->daemon);
	s->daemon = -1;
	s->greeted = false;
	s->wants_room = false;
}

/*
 * What nobody asked for may fill only part of the socket's buffer, so that a flood
 * on QP 1 leaves room for SMPs and events, and those leave room for a reply.
 */
enum share { GENERAL_SHARE = 4, URGENT_SHARE = 2 }; /* a quarter and a half */

static int push(struct smad_server *s, enum share share, struct iovec *parts, size_t count)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };
	int used;

	if (!s->greeted) {
		errno = ENOTCONN;
		return -1;
	}
	if (ioctl(s->daemon, TIOCOUTQ, &used) < 0 || used > s->buffer_size / (int)share) {
		errno = ENOBUFS;
		return -1;
	}
	if (sendmsg(s->daemon, &message, MSG_NOSIGNAL) < 0) {
		errno = errno == EAGAIN ? ENOBUFS : ENOTCONN;
		return -1;
	}
	return 0;
}

static bool push_event(struct smad_server *s, const struct smad_event *event)
{
	struct header header = { .type = EVENT };
	struct iovec parts[] = {
		{ .iov_base = &header, .iov_len = sizeof(header) },
		{ .iov_base = (void *)event, .iov_len = sizeof(*event) },
	};

	return push(s, URGENT_SHARE, parts, 2) == 0;
}

/* Returns whether every event that waited has been sent. */
static bool push_events(struct smad_server *s)
{
	for (unsigned port = 0; port <= s->device->info.num_ports; port++) {
		for (unsigned kind = 1; s->pending[port] != 0; kind++) {
			struct smad_event event = { .kind = (uint8_t)kind, .port = (uint8_t)port };

			if ((s->pending[port] >> kind & 1) && !push_event(s, &event))
				return false;
			s->pending[port] &= ~(1u << kind);
		}
	}
	while (s->num_waiting > 0) {
		if (!push_event(s, &s->waiting[0]))
			return false;
		s->num_waiting--;
		memmove(s->waiting, s->waiting + 1, s->num_waiting * sizeof(*s->waiting));
	}
	return true;
}

/* Sends the events that wait, or has epoll say when there is room for them. */
static void flush_events(struct smad_server *s)
{
	struct epoll_event watch = { .events = EPOLLIN };
	bool wants_room;

	if (!s->greeted)
		return;
	wants_room = !push_events(s);
	if (wants_room == s->wants_room)
		return;
	s->wants_room = wants_room;
	if (wants_room)
		watch.events |= EPOLLOUT;
	epoll_ctl(s->epoll, EPOLL_CTL_MOD, s->daemon, &watch);
}

static bool transmit(struct smad_server *s)
{
	const struct smad_device *device = s->device;
	const struct smad_packet *packet = &s->request.body.packet;
	size_t length = s->request.length;

	if (!device->transmit || length < sizeof(*packet) + MIN_MAD || length > sizeof(*packet) + MAX_MAD)
		return false;
	if (!has_port(&device->info, packet->port))
		return false;
	device->transmit(device->user, packet, s->request.body.bytes + sizeof(*packet), length - sizeof(*packet));
	return true;
}

/* Serves the message in s->request. Returns false if the daemon has gone or breaks the protocol. */
static bool serve_message(struct smad_server *s)
{
	const struct header *header = &s->request.header;
	int status;

	if (!s->greeted && header->type != HELLO)
		return false;
	if (header->type == PACKET)
		return transmit(s);
	s->reply.length = 0;
	status = serve_request(s);
	if (status != SMAD_OK && status != SMAD_INVALID && status != SMAD_UNSUPPORTED)
		status = SMAD_FAILED;
	if (status != SMAD_OK)
		s->reply.length = 0;
	s->reply.header = (struct header){ .type = header->type | REPLY, .status = (uint8_t)status, .id = header->id };
	return send(s->daemon, &s->reply, sizeof(*header) + s->reply.length, MSG_NOSIGNAL) >= 0;
}

static void serve_daemon(struct smad_server *s)
{
	const ssize_t header_size = sizeof(struct header);

	for (int i = 0; i < MAX_BURST && s->daemon >= 0; i++) {
		ssize_t size = recv(s->daemon, &s->request, header_size + MAX_BODY, MSG_TRUNC);

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		s->request.length = (size_t)(size - header_size);
		if (size < header_size || size > header_size + MAX_BODY || !serve_message(s))
			hang_up(s);
	}
}

/* A listener that cannot accept stays readable, so a timer takes its place meanwhile. */
static void set_starved(struct smad_server *s, bool starved)
{
	enum { RETRY_NS = 100 * 1000 * 1000 };
	struct epoll_event watch = { .events = EPOLLIN };
	struct itimerspec retry = { 0 };

	if (!starved && !s->starved)
		return;
	s->starved = starved;
	if (starved) {
		watch.events = 0;
		retry.it_value.tv_nsec = RETRY_NS;
	}
	epoll_ctl(s->epoll, EPOLL_CTL_MOD, s->listener, &watch);
	timerfd_settime(s->retry_timer, 0, &retry, NULL);
}

/* Takes a new connection, unless a daemon is being served. */
static void accept_daemon(struct smad_server *s)
{
	struct epoll_event watch = { .events = EPOLLIN };
	socklen_t size = sizeof(s->buffer_size);
	int fd = accept4(s->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	set_starved(s, fd < 0 && errno != EAGAIN);
	if (fd < 0)
		return;
	if (s->greeted) {
		close(fd);
		return;
	}
	hang_up(s);
	s->daemon = fd;
	if (getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &s->buffer_size, &size) < 0 || epoll_ctl(s->epoll, EPOLL_CTL_ADD, fd, &watch) < 0)
		hang_up(s);
}

/* A new session tells the daemon that the device has lost what it was given. */
static void begin_session(struct smad_server *s)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	s->session = ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec) ^ (uint64_t)getpid() << 40;
}

/* The interface */

int smad_fd(const struct smad_server *s)
{
	return s->epoll;
}

void smad_process(struct smad_server *s)
{
	serve_daemon(s);
	accept_daemon(s);
	flush_events(s);
}

int smad_receive(struct smad_server *s, const struct smad_packet *packet, const void *mad, size_t length)
{
	enum { CLASS_AT = 1, LID_ROUTED = 0x01, DIRECTED = 0x81 };
	struct header header = { .type = PACKET };
	struct iovec parts[] = {
		{ .iov_base = &header, .iov_len = sizeof(header) },
		{ .iov_base = (void *)packet, .iov_len = sizeof(*packet) },
		{ .iov_base = (void *)mad, .iov_len = length },
	};
	uint8_t class;

	if (length < MIN_MAD || length > MAX_MAD) {
		errno = EINVAL;
		return -1;
	}
	class = ((const uint8_t *)mad)[CLASS_AT];
	return push(s, class == LID_ROUTED || class == DIRECTED ? URGENT_SHARE : GENERAL_SHARE, parts, 3);
}

static int add_waiting(struct smad_server *s, const struct smad_event *event, size_t limit)
{
	if (s->num_waiting >= limit) {
		errno = ENOBUFS;
		return -1;
	}
	s->waiting[s->num_waiting++] = *event;
	flush_events(s);
	return 0;
}

int smad_raise(struct smad_server *s, const struct smad_event *event)
{
	if (event->kind == 0 || event->kind > SMAD_EVENT_MKEY_CHANGED || event->port > s->device->info.num_ports) {
		errno = EINVAL;
		return -1;
	}
	switch (event->kind) {
	case SMAD_EVENT_RESET:
		/* No request may be answered from the reset state before the daemon knows. */
		begin_session(s);
		hang_up(s);
		return 0;
	case SMAD_EVENT_BAD_PKEY:
	case SMAD_EVENT_BAD_QKEY:
		return add_waiting(s, event, MAX_WAITING / 2); /* anyone can flood a port with these */
	case SMAD_EVENT_GID_ADDED:
	case SMAD_EVENT_GID_REMOVED:
	case SMAD_EVENT_MULTICAST_CREATED:
	case SMAD_EVENT_MULTICAST_DELETED:
		return add_waiting(s, event, MAX_WAITING);
	default:
		s->pending[event->port] |= 1u << event->kind;
		flush_events(s);
		return 0;
	}
}

static bool is_complete(const struct smad_device *d)
{
	if (d->num_counters > MAX_COUNTERS || (d->num_counters > 0 && (!d->counters || !d->read_counters)))
		return false;
	return d->get_node && d->set_node && d->get_port && d->set_port && d->control && d->read_table && d->write_table;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Removes the socket that a killed process has left, and nothing else. */
static void remove_if_stale(const struct sockaddr_un *address)
{
	struct stat file;
	int fd;

	if (lstat(address->sun_path, &file) < 0 || !S_ISSOCK(file.st_mode))
		return;
	fd = new_socket();
	if (fd < 0)
		return;
	if (connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 && errno == ECONNREFUSED)
		unlink(address->sun_path);
	close(fd);
}

static int start_listening(struct smad_server *s)
{
	enum { BACKLOG = 8 };
	struct epoll_event watch = { .events = EPOLLIN };

	s->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (s->epoll < 0)
		return -1;
	s->retry_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (s->retry_timer < 0 || epoll_ctl(s->epoll, EPOLL_CTL_ADD, s->retry_timer, &watch) < 0)
		return -1;
	s->listener = new_socket();
	if (s->listener < 0 || epoll_ctl(s->epoll, EPOLL_CTL_ADD, s->listener, &watch) < 0)
		return -1;
	remove_if_stale(&s->address);
	/* Linux gives the file the socket's mode. M_Keys pass through it. */
	if (fchmod(s->listener, 0600) < 0 || bind(s->listener, (struct sockaddr *)&s->address, sizeof(s->address)) < 0)
		return -1;
	return listen(s->listener, BACKLOG);
}

/* Frees a server, which may be half made, and keeps errno. */
static void destroy(struct smad_server *s)
{
	int saved = errno;

	hang_up(s);
	if (s->listener >= 0)
		close(s->listener);
	if (s->retry_timer >= 0)
		close(s->retry_timer);
	if (s->epoll >= 0)
		close(s->epoll);
	free(s);
	errno = saved;
}

struct smad_server *smad_listen(const char *path, const struct smad_device *device)
{
	struct smad_server *s;

	if (!is_complete(device) || path[0] == '\0') {
		errno = EINVAL;
		return NULL;
	}
	if (strlen(path) >= sizeof(s->address.sun_path)) {
		errno = ENAMETOOLONG;
		return NULL;
	}
	s = calloc(1, sizeof(*s));
	if (!s)
		return NULL;
	s->device = device;
	s->address.sun_family = AF_UNIX;
	strcpy(s->address.sun_path, path);
	s->retry_timer = -1;
	s->listener = -1;
	s->daemon = -1;
	begin_session(s);
	if (start_listening(s) < 0) {
		destroy(s);
		return NULL;
	}
	return s;
}

void smad_close(struct smad_server *s)
{
	unlink(s->address.sun_path);
	destroy(s);
}
