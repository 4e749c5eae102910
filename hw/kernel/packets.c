/*
 * Sending and receiving. Every packet goes to user space, even one for the
 * sender's own port, and a send completes at once. As on a cable, a packet that
 * finds no room is lost.
 */
#include <linux/slab.h>

#include "smad.h"

#define FULL_MEMBER 0x8000
#define PARTITION 0x7fff
#define USE_OWN_QKEY 0x80000000 /* in a work request's Q_Key */

/* The global route header. */
#define GRH_VERSION 6
#define GRH_NEXT_IS_BTH 0x1b
#define TRANSPORT_SIZE (12 + 8 + 4) /* the BTH, DETH and ICRC, which its length counts */

static void *memory_of(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

static u64 total_length(const struct ib_sge *sges, int count)
{
	u64 length = 0;
	int i;

	for (i = 0; i < count; i++)
		length += sges[i].length;
	return length;
}

static struct smad_work *new_work(struct smad_qp *qp, u64 id, enum ib_wc_opcode opcode)
{
	struct smad_work *work = kzalloc(sizeof(*work), GFP_ATOMIC);

	if (!work)
		return NULL;
	work->wc.wr_id = id;
	work->wc.opcode = opcode;
	work->wc.qp = &qp->ib;
	work->wc.port_num = qp->port;
	return work;
}

static void address_packet(struct smad_packet *packet, struct smad_qp *qp, const struct ib_ud_wr *wr)
{
	const struct smad_port_state *port = &smad_port(to_adapter(qp->ib.device), qp->port)->now;
	const struct smad_ah *ah = to_ah(wr->ah);
	const struct ib_global_route *grh = &ah->attr.grh;
	u16 path_bits = rdma_ah_get_path_bits(&ah->attr) & (BIT(port->lmc) - 1);

	packet->sl = ah->attr.sl & 0xf;
	packet->slid = port->lid | cpu_to_be16(path_bits);
	packet->dlid = cpu_to_be16(rdma_ah_get_dlid(&ah->attr));
	packet->source_qp = cpu_to_be32(qp->ib.qp_num);
	packet->dest_qp = cpu_to_be32(wr->remote_qpn & IB_QPN_MASK);
	packet->qkey = cpu_to_be32(wr->remote_qkey);
	if (wr->remote_qkey & USE_OWN_QKEY)
		packet->qkey = cpu_to_be32(qp->qkey);
	packet->pkey = port->pkeys[qp->pkey_index];
	if (qp->ib.qp_type == IB_QPT_GSI)
		packet->pkey = port->pkeys[wr->pkey_index];
	if (!(ah->attr.ah_flags & IB_AH_GRH))
		return;
	packet->global = 1;
	packet->traffic_class = grh->traffic_class;
	packet->hop_limit = grh->hop_limit;
	packet->flow_label = cpu_to_be32(grh->flow_label & IB_GRH_FLOWLABEL_MASK);
	memcpy(packet->source_gid, ah->source_gid.raw, sizeof(packet->source_gid));
	memcpy(packet->dest_gid, grh->dgid.raw, sizeof(packet->dest_gid));
}

static void transmit(struct smad_qp *qp, const struct ib_send_wr *wr, size_t payload_size)
{
	struct smad_adapter *adapter = to_adapter(qp->ib.device);
	struct sk_buff *message = smad_new_message(SMAD_PACKET, qp->port, sizeof(struct smad_packet) + payload_size);
	struct sk_buff_head *queue = &adapter->data;
	struct smad_packet *packet;
	size_t offset = 0;
	int i;

	if (!message)
		return;
	packet = (struct smad_packet *)message->data;
	address_packet(packet, qp, ud_wr(wr));
	for (i = 0; i < wr->num_sge; i++) {
		memcpy(packet->payload + offset, memory_of(&wr->sg_list[i]), wr->sg_list[i].length);
		offset += wr->sg_list[i].length;
	}
	if (qp->ib.qp_type == IB_QPT_SMI)
		queue = &adapter->smps;
	smad_queue_message(adapter, queue, message);
}

/* The caller holds the adapter's lock. */
static int post_one_send(struct smad_qp *qp, const struct ib_send_wr *wr)
{
	const struct smad_register *identity = &to_adapter(qp->ib.device)->identity;
	bool flushed = qp->state == IB_QPS_ERR;
	struct smad_work *work = NULL;
	u64 payload_size;

	if ((qp->state != IB_QPS_RTS && !flushed) || wr->opcode != IB_WR_SEND || wr->num_sge > SMAD_MAX_SGES)
		return -EINVAL;
	if (qp->ib.qp_type == IB_QPT_GSI && ud_wr(wr)->pkey_index >= be16_to_cpu(identity->pkeys))
		return -EINVAL;
	payload_size = total_length(wr->sg_list, wr->num_sge);
	if (payload_size > SMAD_MAX_PAYLOAD)
		return -EINVAL;
	if (flushed || qp->signals_all || (wr->send_flags & IB_SEND_SIGNALED)) {
		if (to_cq(qp->ib.send_cq)->length >= qp->ib.send_cq->cqe)
			return -ENOMEM;
		work = new_work(qp, wr->wr_id, IB_WC_SEND);
		if (!work)
			return -ENOMEM;
	}
	if (flushed)
		work->wc.status = IB_WC_WR_FLUSH_ERR;
	else
		transmit(qp, wr, payload_size);
	if (work)
		smad_complete(qp->ib.send_cq, work);
	return 0;
}

static int smad_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr)
{
	struct smad_adapter *adapter = to_adapter(qp->device);
	unsigned long flags;
	int error = 0;

	spin_lock_irqsave(&adapter->lock, flags);
	for (; wr && !error; wr = wr->next) {
		error = post_one_send(to_qp(qp), wr);
		if (error)
			*bad_wr = wr;
	}
	spin_unlock_irqrestore(&adapter->lock, flags);
	return error;
}

/* The caller holds the adapter's lock. */
static int post_one_receive(struct smad_qp *qp, const struct ib_recv_wr *wr)
{
	struct smad_work *work;

	if (qp->state == IB_QPS_RESET || wr->num_sge < 0 || wr->num_sge > SMAD_MAX_SGES)
		return -EINVAL;
	if (qp->receive_count == qp->max_receives)
		return -ENOMEM;
	work = new_work(qp, wr->wr_id, IB_WC_RECV);
	if (!work)
		return -ENOMEM;
	work->num_sge = wr->num_sge;
	memcpy(work->sges, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	list_add_tail(&work->link, &qp->receives);
	qp->receive_count++;
	if (qp->state == IB_QPS_ERR)
		smad_flush_receives(qp);
	return 0;
}

static int smad_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	struct smad_adapter *adapter = to_adapter(qp->device);
	unsigned long flags;
	int error = 0;

	spin_lock_irqsave(&adapter->lock, flags);
	for (; wr && !error; wr = wr->next) {
		error = post_one_receive(to_qp(qp), wr);
		if (error)
			*bad_wr = wr;
	}
	spin_unlock_irqrestore(&adapter->lock, flags);
	return error;
}

/* Two limited members may not talk to each other. */
static bool pkeys_match(__be16 a, __be16 b)
{
	u16 first = be16_to_cpu(a);
	u16 second = be16_to_cpu(b);
	u16 partition = first & PARTITION;

	return partition && partition == (second & PARTITION) && ((first | second) & FULL_MEMBER);
}

/* Returns the index of the P_Key by which a queue pair takes a packet, or -1 if its keys are wrong. */
static int check_keys(struct smad_qp *qp, const struct smad_packet *packet)
{
	struct smad_adapter *adapter = to_adapter(qp->ib.device);
	const struct smad_port_state *port = &smad_port(adapter, qp->port)->now;
	int index;

	if (qp->ib.qp_type == IB_QPT_SMI)
		return 0;
	if (be32_to_cpu(packet->qkey) != qp->qkey)
		return -1;
	if (qp->ib.qp_type == IB_QPT_UD) {
		if (pkeys_match(port->pkeys[qp->pkey_index], packet->pkey))
			return qp->pkey_index;
		return -1;
	}
	for (index = 0; index < be16_to_cpu(adapter->identity.pkeys); index++) {
		if (pkeys_match(port->pkeys[index], packet->pkey))
			return index;
	}
	return -1;
}

/* Copies to a posted receive, which has the room, from an offset on. */
static void scatter(const struct smad_work *work, size_t offset, const void *from, size_t size)
{
	int i;

	for (i = 0; i < work->num_sge && size > 0; i++) {
		const struct ib_sge *sge = &work->sges[i];
		size_t part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min_t(size_t, size, sge->length - offset);
		memcpy(memory_of(sge) + offset, from, part);
		from += part;
		size -= part;
		offset = 0;
	}
}

static void scatter_grh(const struct smad_work *work, const struct smad_packet *packet, size_t payload_size)
{
	struct ib_grh grh = {
		.version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 | packet->traffic_class << 20) | packet->flow_label,
		.paylen = cpu_to_be16(TRANSPORT_SIZE + round_up(payload_size, 4)),
		.next_hdr = GRH_NEXT_IS_BTH,
		.hop_limit = packet->hop_limit,
	};

	memcpy(grh.sgid.raw, packet->source_gid, sizeof(grh.sgid));
	memcpy(grh.dgid.raw, packet->dest_gid, sizeof(grh.dgid));
	scatter(work, 0, &grh, sizeof(grh));
}

/* A receive starts with room for a GRH, whether or not the packet has one. */
static void deliver(struct smad_qp *qp, const struct smad_packet *packet, size_t payload_size)
{
	const struct smad_port_state *port = &smad_port(to_adapter(qp->ib.device), qp->port)->now;
	struct smad_work *work = list_first_entry_or_null(&qp->receives, struct smad_work, link);
	size_t size = sizeof(struct ib_grh) + payload_size;
	int pkey_index = check_keys(qp, packet);

	if (qp->port != packet->header.port || (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS))
		return;
	if (pkey_index < 0 || !work || size > total_length(work->sges, work->num_sge))
		return;
	if (packet->global) {
		scatter_grh(work, packet, payload_size);
		work->wc.wc_flags = IB_WC_GRH;
	}
	scatter(work, sizeof(struct ib_grh), packet->payload, payload_size);
	work->wc.byte_len = size;
	work->wc.src_qp = be32_to_cpu(packet->source_qp);
	work->wc.slid = be16_to_cpu(packet->slid);
	work->wc.sl = packet->sl;
	work->wc.dlid_path_bits = be16_to_cpu(packet->dlid) & (BIT(port->lmc) - 1);
	work->wc.pkey_index = pkey_index;
	list_del(&work->link);
	qp->receive_count--;
	smad_complete(qp->ib.recv_cq, work);
}

static void deliver_unicast(struct smad_adapter *adapter, const struct smad_packet *packet, size_t payload_size)
{
	u32 number = be32_to_cpu(packet->dest_qp);
	struct smad_qp *qp;

	/* The MAD layer takes whatever is in its buffer for a whole MAD. */
	if (number <= 1 && payload_size != SMAD_MAD_SIZE)
		return;
	list_for_each_entry(qp, &adapter->qps, in_adapter) {
		if (qp->ib.qp_num == number)
			deliver(qp, packet, payload_size);
	}
}

static void deliver_multicast(struct smad_adapter *adapter, const struct smad_packet *packet, size_t payload_size)
{
	struct smad_membership *membership;

	if (!packet->global)
		return;
	list_for_each_entry(membership, &adapter->memberships, link) {
		if (!memcmp(membership->gid.raw, packet->dest_gid, sizeof(packet->dest_gid)))
			deliver(membership->qp, packet, payload_size);
	}
}

void smad_receive(struct smad_adapter *adapter, const struct smad_packet *packet, size_t payload_size)
{
	/* Enabling bottom halves again runs the completion queues' handlers at once. */
	local_bh_disable();
	spin_lock_irq(&adapter->lock);
	if (be32_to_cpu(packet->dest_qp) == IB_MULTICAST_QPN)
		deliver_multicast(adapter, packet, payload_size);
	else
		deliver_unicast(adapter, packet, payload_size);
	spin_unlock_irq(&adapter->lock);
	local_bh_enable();
}

const struct ib_device_ops smad_packet_ops = {
	.post_send = smad_post_send,
	.post_recv = smad_post_recv,
};
