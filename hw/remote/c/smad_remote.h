/*
 * smad_remote: serves an InfiniBand or Omni-Path device to the smad daemon over
 * a Unix socket. Copy this file and smad_remote.c into your program. They need
 * C11, libc and Linux. docs/remote.md is the manual, and switch.c an example.
 *
 * Fill in a struct smad_device and call smad_listen. Call smad_process whenever
 * smad_fd is readable: it runs your callbacks. No function here blocks, and none
 * is thread-safe. A callback may call smad_raise and smad_receive.
 *
 * The structs and constants mean what those of the same names in smad's Go
 * package hw do. They are also the wire format of protocol version 1, so they
 * never change. Flags are 0 or 1, and reserved bytes 0.
 */
#ifndef SMAD_REMOTE_H
#define SMAD_REMOTE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a callback returns. Any other value counts as SMAD_FAILED. */
enum smad_status {
	SMAD_OK = 0,
	SMAD_FAILED = 1,      /* the manager is answered Busy */
	SMAD_INVALID = 2,     /* 0x001C: the hardware cannot take this value */
	SMAD_UNSUPPORTED = 3, /* 0x000C: it cannot do this at all */
};

enum smad_node_type {
	SMAD_CA = 1,
	SMAD_SWITCH = 2,
	SMAD_ROUTER = 3,
};

enum smad_feature {
	SMAD_HAS_ENHANCED_PORT0 = 1 << 0,
	SMAD_HAS_SL_MAPPING = 1 << 1,
	SMAD_HAS_LED = 1 << 2,
	SMAD_HAS_SET_DESCRIPTION = 1 << 3,
	SMAD_HAS_FEC = 1 << 4,
	SMAD_HAS_MELLANOX_PORT_INFO = 1 << 5,
	SMAD_HAS_ENFORCE_INBOUND = 1 << 6,
	SMAD_HAS_ENFORCE_OUTBOUND = 1 << 7,
	SMAD_HAS_FILTER_RAW_INBOUND = 1 << 8,
	SMAD_HAS_FILTER_RAW_OUTBOUND = 1 << 9,
	SMAD_HAS_MKEY_NVRAM = 1 << 10,
	SMAD_HAS_PKEY_NVRAM = 1 << 11,
	SMAD_HAS_OMNI_PATH = 1 << 12,
	SMAD_HAS_RECEIVE_VL_MAPPING = 1 << 13,
	SMAD_HAS_EXTENDED_SC_TO_SC = 1 << 14,
	SMAD_HAS_CONGESTION_MANAGEMENT = 1 << 15,
};

/* What a device is and can do. A capacity of 0 means that there is no such table. */
struct smad_info {
	uint32_t vendor_id;
	uint32_t revision;
	uint32_t features;
	uint32_t linear_cap;
	uint32_t random_cap;
	uint32_t multicast_cap;
	uint32_t port_group_forwarding_cap;
	uint16_t device_id;
	uint16_t partition_cap;
	uint16_t partition_enforcement_cap;
	uint16_t lids_per_port;
	uint8_t type;
	uint8_t num_ports; /* without a switch's port 0 */
	uint8_t resp_time_value;
	uint8_t guid_cap;
	uint8_t vl_arb_high_cap;
	uint8_t vl_arb_low_cap;
	uint8_t vl_arb_preempt_cap;
	uint8_t port_group_cap;
	uint8_t congestion_table_cap;
	uint8_t hierarchy_cap;
	uint8_t reserved[2];
};

/* The part of a node that a manager writes. */
struct smad_node_config {
	uint32_t linear_top;
	uint32_t multicast_top;
	uint16_t adaptive_routing;
	uint8_t led;
	uint8_t default_port;
	uint8_t default_multicast_primary_port;
	uint8_t default_multicast_not_primary_port;
	uint8_t life_time;
	uint8_t port_group_top;
	char description[64]; /* UTF-8, padded with zeros; it may fill all 64 */
};

struct smad_node {
	uint64_t guid;
	uint64_t system_image_guid;
	uint8_t port_state_change; /* latched when a link comes or goes, but not by a command */
	uint8_t reserved[7];
	struct smad_node_config config;
};

enum smad_port_state {
	SMAD_DOWN = 1,
	SMAD_INIT = 2,
	SMAD_ARMED = 3,
	SMAD_ACTIVE = 4,
};

enum smad_phys_state {
	SMAD_PHYS_SLEEP = 1,
	SMAD_PHYS_POLLING = 2,
	SMAD_PHYS_DISABLED = 3,
	SMAD_PHYS_TRAINING = 4,
	SMAD_PHYS_LINK_UP = 5,
	SMAD_PHYS_ERROR_RECOVERY = 6,
	SMAD_PHYS_TEST = 7,
	SMAD_PHYS_OFFLINE = 9,
};

enum smad_width {
	SMAD_WIDTH_1X = 1 << 0,
	SMAD_WIDTH_4X = 1 << 1,
	SMAD_WIDTH_8X = 1 << 2,
	SMAD_WIDTH_12X = 1 << 3,
	SMAD_WIDTH_2X = 1 << 4,
	SMAD_WIDTH_3X = 1 << 5,
};

enum smad_speed {
	SMAD_SDR = 1 << 0,
	SMAD_DDR = 1 << 1,
	SMAD_QDR = 1 << 2,
	SMAD_FDR10 = 1 << 3,
	SMAD_FDR = 1 << 4,
	SMAD_EDR = 1 << 5,
	SMAD_HDR = 1 << 6,
	SMAD_NDR = 1 << 7,
	SMAD_XDR = 1 << 8,
};

/* A mask of forward error correction modes for each speed. */
struct smad_fec_modes {
	uint16_t fdr;
	uint16_t edr;
	uint16_t hdr;
	uint16_t ndr;
};

/*
 * The part of a port that a manager writes. The fields are coded as in PortInfo,
 * but for the speeds. Keep all of it: get_port must give back what set_port got.
 */
struct smad_port_config {
	uint64_t m_key;
	uint64_t prefix;
	uint32_t lid;
	uint32_t sm_lid;
	uint16_t m_key_lease;
	uint16_t speed_enabled;
	struct smad_fec_modes fec_enabled;
	uint8_t m_key_protect;
	uint8_t lmc;
	uint8_t sm_sl;
	uint8_t subnet_timeout;
	uint8_t init_type_reply;
	uint8_t multicast_p_key_trap_suppression;
	uint8_t width_enabled;
	uint8_t down_default;
	uint8_t neighbor_mtu;
	uint8_t operational_vls;
	uint8_t vl_high_limit;
	uint8_t phy_error_limit;
	uint8_t overrun_limit;
	uint8_t mellanox_state_change;
	uint8_t hoq_life;
	uint8_t vl_stall_count;
	uint8_t enforce_inbound;
	uint8_t enforce_outbound;
	uint8_t filter_raw_inbound;
	uint8_t filter_raw_outbound;
	/* For Omni-Path. */
	uint8_t downgrade_enabled;
	uint8_t init_reason;
	uint8_t active_optimize;
	uint8_t led;
	uint8_t reserved[4];
};

struct smad_port {
	uint64_t guid;          /* of an end port */
	uint64_t neighbor_guid; /* for Omni-Path */
	uint32_t services;      /* the host's bits of CapabilityMask, such as IsSM */
	uint16_t speed_supported;
	uint16_t speed_active;
	struct smad_fec_modes fec_supported;
	uint16_t fec_active;
	uint16_t diag_code;
	uint16_t p_key_violations;
	uint16_t q_key_violations;
	uint8_t width_supported;
	uint8_t width_active;
	uint8_t mtu_cap; /* 1 is 256 bytes, 5 is 4096 */
	uint8_t vl_cap;  /* 1 is one VL, 4 is eight */
	uint8_t state;
	uint8_t phys;
	/* For Omni-Path. */
	uint8_t neighbor_port;
	uint8_t neighbor_type;
	uint8_t mgmt_allowed;
	uint8_t tx_width;
	uint8_t rx_width;
	uint8_t neighbor_normal;
	uint8_t configuration_started;
	uint8_t offline_reason;
	uint8_t down_reason;
	uint8_t neighbor_down_reason;

	struct smad_port_config config;
};

enum smad_command {
	SMAD_ARM = 1, /* Init to Armed */
	SMAD_ACTIVATE = 2, /* Armed to Active */
	SMAD_POLL = 3, /* drop the link and train again */
	SMAD_SLEEP = 4, /* drop the link; train only if the partner polls */
	SMAD_DISABLE = 5, /* drop the link until SMAD_POLL or SMAD_SLEEP */
	SMAD_CLEAR_PKEY_VIOLATIONS = 6,
	SMAD_CLEAR_QKEY_VIOLATIONS = 7,
	SMAD_CLEAR_PORT_STATE_CHANGE = 8, /* on a switch's port 0: clear smad_node.port_state_change */
	SMAD_REREGISTER = 9, /* ask the host's clients to register with the SA again */
	SMAD_START_CONFIGURATION = 10, /* Omni-Path, in Init: set configuration_started */
	SMAD_CLEAR_DOWN_REASON = 11,
	SMAD_CLEAR_NEIGHBOR_DOWN_REASON = 12,
};

enum smad_table_kind {
	SMAD_TABLE_GUIDS = 1, /* entry 0 is unused, as it is smad_port.guid */
	SMAD_TABLE_PKEYS = 2,
	SMAD_TABLE_SL_TO_VL = 3, /* port is the output; on a switch, index is the input */
	SMAD_TABLE_VL_ARB_LOW = 4,
	SMAD_TABLE_VL_ARB_HIGH = 5,
	SMAD_TABLE_LINEAR = 6,
	SMAD_TABLE_RANDOM = 7,
	SMAD_TABLE_MULTICAST = 8, /* index is the position: a mask of 16 bits for ports 16 * index and up */
	SMAD_TABLE_LINK_SETTINGS = 9, /* Omni-Path's PortInfo, for the fields that smad_port lacks */
	SMAD_TABLE_SL_TO_SC = 10,
	SMAD_TABLE_SC_TO_SL = 11,
	SMAD_TABLE_SC_TO_SC = 12, /* port is the output, index the input */
	SMAD_TABLE_SC_TO_SC_EXTENDED = 13,
	SMAD_TABLE_SC_TO_VLR = 14,
	SMAD_TABLE_SC_TO_VLT = 15,
	SMAD_TABLE_SC_TO_VLNT = 16,
	SMAD_TABLE_VL_ARB_PREEMPT = 17,
	SMAD_TABLE_PREEMPT_MATRIX = 18,
	SMAD_TABLE_BUFFER_CONTROL = 19,
	SMAD_TABLE_PORT_GROUP_FORWARDING = 20,
	SMAD_TABLE_PORT_GROUPS = 21, /* index is the position: ports 64 * index and up */
	SMAD_TABLE_SWITCH_CONGESTION = 22,
	SMAD_TABLE_SWITCH_CONGESTION_LOG = 23,
	SMAD_TABLE_PORT_CONGESTION = 24,
	SMAD_TABLE_HFI_CONGESTION = 25,
	SMAD_TABLE_HFI_CONGESTION_LOG = 26,
	SMAD_TABLE_CONGESTION_CONTROL = 27,
	SMAD_TABLE_CABLE = 28,
	SMAD_TABLE_CONGESTION_KEY = 29,
	SMAD_TABLE_CONGESTION_LOG = 30,
	SMAD_TABLE_CA_CONGESTION = 31,
	SMAD_TABLE_HIERARCHY = 32,
};

/* Names one table. It holds its entries as the attribute does on the wire, big-endian. */
struct smad_table {
	uint8_t kind;
	uint8_t port;
	uint8_t index;
	uint8_t reserved;
};

/* The tables of one kind for every pair of a port and an index. Number n is bit n % 64 of word n / 64. */
struct smad_table_set {
	uint64_t ports[4];
	uint64_t indexes[4];
};

enum smad_event_kind {
	SMAD_EVENT_LINK_CHANGED = 1, /* the link came up or was lost, not by a command */
	SMAD_EVENT_LINK_INTEGRITY = 2,
	SMAD_EVENT_BUFFER_OVERRUN = 3,
	SMAD_EVENT_FLOW_WATCHDOG = 4,
	SMAD_EVENT_SERVICES_CHANGED = 5,
	SMAD_EVENT_DESCRIPTION_CHANGED = 6,
	SMAD_EVENT_SYSTEM_IMAGE_GUID_CHANGED = 7,
	SMAD_EVENT_WIDTH_ENABLED_CHANGED = 8,
	SMAD_EVENT_SPEED_ENABLED_CHANGED = 9,
	SMAD_EVENT_BAD_PKEY = 10,
	SMAD_EVENT_BAD_QKEY = 11,
	SMAD_EVENT_GID_ADDED = 12,
	SMAD_EVENT_GID_REMOVED = 13,
	SMAD_EVENT_MULTICAST_CREATED = 14,
	SMAD_EVENT_MULTICAST_DELETED = 15,
	SMAD_EVENT_WIDTH_DOWNGRADED = 16,
	SMAD_EVENT_DOWNGRADE_ENABLED_CHANGED = 17,
	SMAD_EVENT_LINK_ACTIVATED = 18,
	SMAD_EVENT_RESET = 19, /* the whole node is back at its power-on values */
	SMAD_EVENT_PORT_RESET = 20, /* one port's settings and tables are */
	SMAD_EVENT_MKEY_CHANGED = 21, /* something other than a manager replaced an end port's M_Key */
};

/* Something that happened other than by a callback. Change the state first, then raise it. */
struct smad_event {
	/* The headers of the packet, for a bad P_Key or Q_Key. */
	uint32_t slid;
	uint32_t dlid;
	uint32_t source_qp;
	uint32_t dest_qp;
	uint32_t q_key;
	uint16_t p_key;
	uint8_t sl;

	uint8_t kind;
	uint8_t port;
	uint8_t reserved[3];
	uint8_t gid[16]; /* for the events about GIDs and multicast groups */
	uint8_t source_gid[16];
	uint8_t dest_gid[16];
};

/* Those from VL_RCV_DATA on have an index: a VL, an SL or a lane. */
enum smad_counter_kind {
	SMAD_COUNT_XMIT_DATA = 1,
	SMAD_COUNT_RCV_DATA = 2,
	SMAD_COUNT_XMIT_PKTS = 3,
	SMAD_COUNT_RCV_PKTS = 4,
	SMAD_COUNT_MULTICAST_XMIT_PKTS = 5,
	SMAD_COUNT_MULTICAST_RCV_PKTS = 6,
	SMAD_COUNT_XMIT_WAIT = 7,
	SMAD_COUNT_XMIT_FLOW_PKTS = 8,
	SMAD_COUNT_RCV_FLOW_PKTS = 9,
	SMAD_COUNT_RCV_FECN = 10,
	SMAD_COUNT_RCV_BECN = 11,
	SMAD_COUNT_XMIT_TIME_CONG = 12,
	SMAD_COUNT_SYMBOL_ERRORS = 13,
	SMAD_COUNT_LINK_ERROR_RECOVERY = 14,
	SMAD_COUNT_LINK_DOWNED = 15,
	SMAD_COUNT_RCV_ERRORS = 16,
	SMAD_COUNT_RCV_REMOTE_PHYSICAL_ERRORS = 17,
	SMAD_COUNT_RCV_SWITCH_RELAY_ERRORS = 18,
	SMAD_COUNT_XMIT_DISCARDS = 19,
	SMAD_COUNT_XMIT_CONSTRAINT_ERRORS = 20,
	SMAD_COUNT_RCV_CONSTRAINT_ERRORS = 21,
	SMAD_COUNT_LOCAL_LINK_INTEGRITY_ERRORS = 22,
	SMAD_COUNT_EXCESSIVE_BUFFER_OVERRUNS = 23,
	SMAD_COUNT_VL15_DROPPED = 24,
	SMAD_COUNT_QP1_DROPPED = 25,
	SMAD_COUNT_LOCAL_PHYSICAL_ERRORS = 26,
	SMAD_COUNT_MALFORMED_PACKET_ERRORS = 27,
	SMAD_COUNT_BUFFER_OVERRUN_ERRORS = 28,
	SMAD_COUNT_DLID_MAPPING_ERRORS = 29,
	SMAD_COUNT_VL_MAPPING_ERRORS = 30,
	SMAD_COUNT_LOOPING_ERRORS = 31,
	SMAD_COUNT_INACTIVE_DISCARDS = 32,
	SMAD_COUNT_NEIGHBOR_MTU_DISCARDS = 33,
	SMAD_COUNT_SW_LIFETIME_LIMIT_DISCARDS = 34,
	SMAD_COUNT_SW_HOQ_LIFETIME_LIMIT_DISCARDS = 35,
	SMAD_COUNT_SYNC_HEADER_ERRORS = 36,
	SMAD_COUNT_UNKNOWN_BLOCKS = 37,
	SMAD_COUNT_RS_CORRECTABLE_BLOCKS = 38,
	SMAD_COUNT_RS_UNCORRECTABLE_BLOCKS = 39,
	SMAD_COUNT_RS_CORRECTED_SYMBOLS = 40,
	SMAD_COUNT_FM_CONFIG_ERRORS = 41,
	SMAD_COUNT_UNCORRECTABLE_ERRORS = 42,
	SMAD_COUNT_SW_PORT_CONGESTION = 43,
	SMAD_COUNT_XMIT_WASTED_BW = 44,
	SMAD_COUNT_XMIT_WAIT_DATA = 45,
	SMAD_COUNT_RCV_BUBBLE = 46,
	SMAD_COUNT_MARK_FECN = 47,
	SMAD_COUNT_VL_RCV_DATA = 48,
	SMAD_COUNT_VL_RCV_PKTS = 49,
	SMAD_COUNT_VL_XMIT_WAIT = 50,
	SMAD_COUNT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS = 51,
	SMAD_COUNT_VL_CONGESTION = 52,
	SMAD_COUNT_VL_XMIT_TIME_CONG = 53,
	SMAD_COUNT_VL_XMIT_DATA = 54,
	SMAD_COUNT_VL_XMIT_PKTS = 55,
	SMAD_COUNT_VL_RCV_FECN = 56,
	SMAD_COUNT_VL_RCV_BECN = 57,
	SMAD_COUNT_VL_XMIT_WASTED_BW = 58,
	SMAD_COUNT_VL_XMIT_WAIT_DATA = 59,
	SMAD_COUNT_VL_RCV_BUBBLE = 60,
	SMAD_COUNT_VL_MARK_FECN = 61,
	SMAD_COUNT_VL_XMIT_DISCARDS = 62,
	SMAD_COUNT_SL_XMIT_DATA = 63,
	SMAD_COUNT_SL_RCV_DATA = 64,
	SMAD_COUNT_SL_RCV_FECN = 65,
	SMAD_COUNT_SL_RCV_BECN = 66,
	SMAD_COUNT_LANE_ERROR_DETECTION = 67,
	SMAD_COUNT_LANE_FEC_CORRECTABLE_BLOCKS = 68,
	SMAD_COUNT_LANE_FEC_UNCORRECTABLE_BLOCKS = 69,
	SMAD_COUNT_LANE_RS_CORRECTED_SYMBOLS = 70,
};

enum smad_counter_mode {
	SMAD_WRAPS = 0,
	SMAD_STICKS = 1,
	SMAD_CLEARS_ON_READ = 2,
};

/* Describes the counters of one kind. The daemon widens them and keeps the managers' clears. */
struct smad_counter_info {
	uint64_t max_rate; /* the most that it counts in a second, or 0 to have it guessed */
	uint16_t indexes;  /* a mask of the VLs, SLs or lanes that it has, or 0 for all */
	uint8_t kind;
	uint8_t bits;
	uint8_t mode;
	uint8_t reserved[3];
};

struct smad_counter {
	uint8_t kind;
	uint8_t index;
};

/* The addressing of a MAD. Its class says whether it is for QP 0 or QP 1. */
struct smad_packet {
	uint32_t slid;
	uint32_t dlid;
	uint32_t qp;    /* the far end's, on QP 1 */
	uint32_t q_key; /* on QP 1 */
	uint16_t p_key;
	uint8_t sl;
	uint8_t port;      /* of arrival or departure; leaving a switch, 0 means "by the forwarding table" */
	uint8_t local;     /* it is from, or for, software on this node */
	uint8_t hops_done; /* the SDK steps directed routes itself */
	uint8_t reserved[2];
};

/*
 * A device. Each callback gets user first, and only ports, table ranges and
 * counters that the device has. What a callback fills in starts as zeros. A write
 * that returns SMAD_OK must show in the next read.
 */
struct smad_device {
	struct smad_info info;
	void *user;

	int (*get_node)(void *user, struct smad_node *node);
	int (*set_node)(void *user, const struct smad_node_config *config);
	int (*get_port)(void *user, uint8_t port, struct smad_port *state);
	/* It must not disturb the link: widths and speeds count from the next training. */
	int (*set_port)(void *user, uint8_t port, const struct smad_port_config *config);
	/* A packet given to transmit before must leave before the link drops. */
	int (*control)(void *user, uint8_t port, enum smad_command command);
	int (*read_table)(void *user, struct smad_table table, size_t offset, void *data, size_t length);
	int (*write_table)(void *user, struct smad_table table, size_t offset, const void *data, size_t length);

	/* The rest is optional. */

	/* Bit n is set if control can never carry out command n. */
	uint32_t missing_commands;
	/* Sends a MAD. Without it, the daemon needs another section for its packets. */
	void (*transmit)(void *user, const struct smad_packet *packet, const void *mad, size_t length);
	/* Writes many tables at once. Without it, write_table is called for each. */
	int (*write_tables)(void *user, enum smad_table_kind kind, const struct smad_table_set *set,
			    size_t offset, const void *data, size_t length);
	/* Puts a Set's writes in force, before the Set is answered. */
	int (*commit)(void *user);

	const struct smad_counter_info *counters;
	size_t num_counters;
	int (*read_counters)(void *user, uint8_t port, const struct smad_counter *which, uint64_t *values, size_t count);
	/* Zeroes a counter that sticks. */
	int (*clear_counter)(void *user, uint8_t port, struct smad_counter counter);
};

struct smad_server;

/*
 * Serves a device, which must outlive the server, on a new socket with mode 0600.
 * It replaces a socket that nobody listens on. It returns NULL and sets errno if
 * it fails: EADDRINUSE if the path is taken, EINVAL if a callback is missing.
 */
struct smad_server *smad_listen(const char *path, const struct smad_device *device);

/* Closes the server and removes its socket. */
void smad_close(struct smad_server *server);

/* Returns a descriptor for poll, select or epoll. It stays the same for the server's life. */
int smad_fd(const struct smad_server *server);

/* Does a bounded share of the work that waits. smad_fd stays readable if there is more. */
void smad_process(struct smad_server *server);

/*
 * Reports an event, which waits while no daemon takes it. It returns 0, or -1 with
 * errno EINVAL for an unknown kind or port. Events that carry a packet or a GID
 * can also find too many waiting: that is ENOBUFS.
 */
int smad_raise(struct smad_server *server, const struct smad_event *event);

/*
 * Hands the daemon a MAD that has arrived. It returns 0, or -1 if the MAD is
 * dropped: errno is ENOTCONN with no daemon, ENOBUFS if it is behind, and EINVAL
 * for a length outside 24 to 2048.
 */
int smad_receive(struct smad_server *server, const struct smad_packet *packet, const void *mad, size_t length);

/* Returns the size of a table in bytes, or 0 if the device lacks it. */
size_t smad_table_size(const struct smad_info *info, struct smad_table table);

#ifdef __cplusplus
}
#endif

#endif
