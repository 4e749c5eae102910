/*
 * What passes through /dev/smad_ib, one message for each read or write. This is
 * version 1. Package internal/kernelmsg is the other side, and docs/kernel.md
 * says what the messages are for.
 */
#ifndef SMAD_MESSAGES_H
#define SMAD_MESSAGES_H

#include <linux/types.h>

#define SMAD_VERSION 1

#define SMAD_MAX_PORTS 8
#define SMAD_MAX_GUIDS 32
#define SMAD_MAX_PKEYS 128
#define SMAD_MAX_PAYLOAD 4096
#define SMAD_MAD_SIZE 256
#define SMAD_DESCRIPTION_SIZE 64
#define SMAD_NAME_SIZE 32

enum smad_type {
	/* From user space. */
	SMAD_REGISTER = 1,
	SMAD_PORT = 2,
	SMAD_REREGISTER = 3, /* only the header */
	SMAD_ANSWER = 4,
	/* Both ways. */
	SMAD_PACKET = 5,
	SMAD_DESCRIPTION = 6,
	/* From the driver. */
	SMAD_QUESTION = 7,
	SMAD_SERVICES = 8,
};

struct smad_header {
	__u8 type;
	__u8 port; /* from 1; 0 in SMAD_REGISTER and SMAD_DESCRIPTION */
} __packed;

/* Registers the adapter, once. Send each port's state and the description first. */
struct smad_register {
	struct smad_header header;
	__be16 version;
	__u8 ports;
	__u8 pass_up; /* 1: ask no questions, so that every MAD goes up to umad */
	__be16 guids; /* the sizes of each port's tables */
	__be16 pkeys;
	__be16 device_id;
	__be32 vendor_id;
	__be32 revision;
	__be64 node_guid;
	__be64 system_image_guid;
	char name[SMAD_NAME_SIZE]; /* all zeros for smad0 and up */
} __packed;

/* A port's state. The codes are those of struct ib_port_attr. */
struct smad_port_state {
	struct smad_header header;
	__u8 state;
	__u8 phys_state;
	__u8 max_mtu;
	__u8 active_mtu;
	__u8 vl_cap;
	__u8 width;
	__be16 speed;
	__be16 lid;
	__be16 sm_lid;
	__u8 lmc;
	__u8 sm_sl;
	__u8 subnet_timeout;
	__u8 init_type_reply;
	__be16 cap_mask2;
	__be32 cap_mask;
	__be16 pkey_violations;
	__be16 qkey_violations;
	__be64 prefix;
	__be64 guids[SMAD_MAX_GUIDS];
	__be16 pkeys[SMAD_MAX_PKEYS];
} __packed;

/* An unreliable datagram. Its payload is the rest of the message. */
struct smad_packet {
	struct smad_header header;
	__u8 sl;
	__u8 global; /* 1: it has a global route header, which the last five fields give */
	__be16 slid;
	__be16 dlid;
	__be32 source_qp;
	__be32 dest_qp;
	__be32 qkey;
	__be16 pkey;
	__u8 traffic_class;
	__u8 hop_limit;
	__be32 flow_label;
	__u8 source_gid[16];
	__u8 dest_gid[16];
	__u8 payload[];
} __packed;

enum smad_verdict {
	SMAD_PASS_UP = 0,  /* it is for software on the port, or else unsupported */
	SMAD_REPLY = 1,    /* the answer's MAD is the reply */
	SMAD_CONSUMED = 2, /* there is no reply, as for a wrong M_Key */
};

/* A MAD from the host for its own port, as SMAD_QUESTION, and then as SMAD_ANSWER. */
struct smad_local_mad {
	struct smad_header header;
	__u8 verdict; /* in the answer */
	__u8 reserved;
	__be32 serial;
	__u8 mad[SMAD_MAD_SIZE];
} __packed;

struct smad_description {
	struct smad_header header;
	char text[SMAD_DESCRIPTION_SIZE];
} __packed;

/* All the capability bits that the host's software has set on a port, such as IsSM. */
struct smad_services {
	struct smad_header header;
	__be32 cap_mask;
} __packed;

#endif
