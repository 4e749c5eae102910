/*
 * An InfiniBand adapter with no silicon: a program plays that, through a
 * character device. It has a real QP 0 and QP 1, and unreliable datagrams for
 * the kernel's own clients.
 *
 *   wire.c     the character device, and the checks on what comes in
 *   device.c   the adapter, its ports and their events, and process_mad
 *   queues.c   queue pairs, completion queues, address handles and groups
 *   packets.c  sending and receiving
 */
#ifndef SMAD_H
#define SMAD_H

#include <linux/interrupt.h>
#include <linux/list.h>
#include <linux/semaphore.h>
#include <linux/skbuff.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#include "messages.h"

#define SMAD_MAX_QPS 1024
#define SMAD_MAX_WRS 16384
#define SMAD_MAX_CQES 65536
#define SMAD_MAX_SGES 4
#define SMAD_MAX_MEMBERSHIPS 4096

struct smad_port {
	struct smad_port_state now;
	u32 services;
	unsigned long events; /* not yet dispatched; a bit for each enum ib_event_type */
};

/* One for each open file. */
struct smad_adapter {
	struct ib_device ib;

	/* Guards all below that has no lock of its own, and every queue pair and completion queue. */
	spinlock_t lock;
	enum { SMAD_NEW, SMAD_REGISTERING, SMAD_REGISTERED } stage;
	bool closing;
	struct smad_register identity;
	struct smad_port ports[SMAD_MAX_PORTS];
	struct list_head qps;
	unsigned int qp_count;
	u32 last_qp_number;
	struct list_head memberships;
	unsigned int membership_count;

	/* Messages for user space, in the order of reading. A flood in one takes no room from the others. */
	struct sk_buff_head control;
	struct sk_buff_head smps;
	struct sk_buff_head data;
	wait_queue_head_t readable;

	/* One question at a time waits for its answer. */
	struct semaphore asking;
	u32 question_serial;
	bool answered;
	struct smad_local_mad answer;
	wait_queue_head_t answer_came;
};

struct smad_cq {
	struct ib_cq ib;
	struct list_head completions; /* of struct smad_work */
	unsigned int length;
	bool armed;
	struct tasklet_struct notifier;
};

struct smad_qp {
	struct ib_qp ib;
	struct list_head in_adapter;
	enum ib_qp_state state;
	u32 port;
	u32 qkey;
	u16 pkey_index;
	bool signals_all;
	struct list_head receives; /* of struct smad_work */
	unsigned int receive_count;
	unsigned int max_receives;
};

/* A work request: on its queue pair while it is a posted receive, and then on a completion queue. */
struct smad_work {
	struct list_head link;
	struct ib_wc wc;
	int num_sge;
	struct ib_sge sges[SMAD_MAX_SGES];
};

struct smad_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
	union ib_gid source_gid;
};

struct smad_membership {
	struct list_head link;
	struct smad_qp *qp;
	union ib_gid gid;
	unsigned int count; /* attaches less detaches */
};

static inline struct smad_adapter *to_adapter(struct ib_device *device)
{
	return container_of(device, struct smad_adapter, ib);
}

static inline struct smad_cq *to_cq(struct ib_cq *cq)
{
	return container_of(cq, struct smad_cq, ib);
}

static inline struct smad_qp *to_qp(struct ib_qp *qp)
{
	return container_of(qp, struct smad_qp, ib);
}

static inline struct smad_ah *to_ah(struct ib_ah *ah)
{
	return container_of(ah, struct smad_ah, ib);
}

static inline struct smad_port *smad_port(struct smad_adapter *adapter, u32 number)
{
	return &adapter->ports[number - 1];
}

/* wire.c */
struct sk_buff *smad_new_message(enum smad_type type, u32 port, size_t size);
int smad_queue_message(struct smad_adapter *adapter, struct sk_buff_head *queue, struct sk_buff *message);

/* device.c */
struct smad_adapter *smad_new_adapter(struct device *parent);
int smad_register(struct smad_adapter *adapter, const struct smad_register *identity);
void smad_remove_adapter(struct smad_adapter *adapter);
void smad_set_port(struct smad_adapter *adapter, const struct smad_port_state *next);
void smad_reregister(struct smad_adapter *adapter, u32 port);
void smad_take_answer(struct smad_adapter *adapter, const struct smad_local_mad *answer);

/* queues.c */
extern const struct ib_device_ops smad_queue_ops;
void smad_complete(struct ib_cq *cq, struct smad_work *work);
void smad_flush_receives(struct smad_qp *qp);

/* packets.c */
extern const struct ib_device_ops smad_packet_ops;
void smad_receive(struct smad_adapter *adapter, const struct smad_packet *packet, size_t payload_size);

#endif
