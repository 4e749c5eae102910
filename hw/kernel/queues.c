/* Queue pairs, completion queues, address handles and multicast groups, for the kernel's clients only. */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "smad.h"

#define FIRST_UD_QP 2
#define LAST_UD_QP (IB_MULTICAST_QPN - 1)

static void free_work(struct smad_work *work)
{
	list_del(&work->link);
	kfree(work);
}

/* A handler may post or poll, so it does not run under the adapter's lock. */
static void notify(struct tasklet_struct *notifier)
{
	struct smad_cq *cq = container_of(notifier, struct smad_cq, notifier);

	if (cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

static int smad_create_cq(struct ib_cq *ib_cq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct smad_cq *cq = to_cq(ib_cq);

	if (udata || attr->flags)
		return -EOPNOTSUPP;
	if (attr->cqe == 0 || attr->cqe > SMAD_MAX_CQES)
		return -EINVAL;
	ib_cq->cqe = attr->cqe;
	INIT_LIST_HEAD(&cq->completions);
	tasklet_setup(&cq->notifier, notify);
	return 0;
}

/* Its queue pairs are gone by now, and took their completions with them. */
static int smad_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	tasklet_kill(&to_cq(cq)->notifier);
	return 0;
}

/* Takes over a work request that is on no list. The caller holds the adapter's lock. */
void smad_complete(struct ib_cq *ib_cq, struct smad_work *work)
{
	struct smad_cq *cq = to_cq(ib_cq);

	list_add_tail(&work->link, &cq->completions);
	cq->length++;
	if (cq->armed) {
		cq->armed = false;
		tasklet_schedule(&cq->notifier);
	}
}

static int smad_poll_cq(struct ib_cq *ib_cq, int wanted, struct ib_wc *wcs)
{
	struct smad_adapter *adapter = to_adapter(ib_cq->device);
	struct smad_cq *cq = to_cq(ib_cq);
	unsigned long flags;
	int count;

	spin_lock_irqsave(&adapter->lock, flags);
	for (count = 0; count < wanted && cq->length > 0; count++) {
		struct smad_work *work = list_first_entry(&cq->completions, struct smad_work, link);

		wcs[count] = work->wc;
		free_work(work);
		cq->length--;
	}
	spin_unlock_irqrestore(&adapter->lock, flags);
	return count;
}

static int smad_req_notify_cq(struct ib_cq *ib_cq, enum ib_cq_notify_flags wishes)
{
	struct smad_adapter *adapter = to_adapter(ib_cq->device);
	struct smad_cq *cq = to_cq(ib_cq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&adapter->lock, flags);
	cq->armed = true;
	missed = cq->length > 0;
	spin_unlock_irqrestore(&adapter->lock, flags);
	return missed && (wishes & IB_CQ_REPORT_MISSED_EVENTS);
}

static bool is_qp_number_taken(struct smad_adapter *adapter, u32 number)
{
	struct smad_qp *qp;

	list_for_each_entry(qp, &adapter->qps, in_adapter) {
		if (qp->ib.qp_num == number)
			return true;
	}
	return false;
}

/* The caller holds the adapter's lock. There are far more numbers than queue pairs, so the search ends. */
static u32 new_qp_number(struct smad_adapter *adapter, enum ib_qp_type type)
{
	if (type == IB_QPT_SMI)
		return 0;
	if (type == IB_QPT_GSI)
		return 1;
	do {
		adapter->last_qp_number++;
		if (adapter->last_qp_number < FIRST_UD_QP || adapter->last_qp_number > LAST_UD_QP)
			adapter->last_qp_number = FIRST_UD_QP;
	} while (is_qp_number_taken(adapter, adapter->last_qp_number));
	return adapter->last_qp_number;
}

static int smad_create_qp(struct ib_qp *ib_qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct smad_adapter *adapter = to_adapter(ib_qp->device);
	struct smad_qp *qp = to_qp(ib_qp);
	bool is_management = attr->qp_type == IB_QPT_SMI || attr->qp_type == IB_QPT_GSI;
	unsigned long flags;
	int error = -ENOMEM;

	if (udata || attr->srq || attr->create_flags || (!is_management && attr->qp_type != IB_QPT_UD))
		return -EOPNOTSUPP;
	if (attr->cap.max_send_sge > SMAD_MAX_SGES || attr->cap.max_recv_sge > SMAD_MAX_SGES)
		return -EINVAL;
	if (attr->cap.max_send_wr > SMAD_MAX_WRS || attr->cap.max_recv_wr > SMAD_MAX_WRS)
		return -EINVAL;
	if (is_management && !rdma_is_port_valid(ib_qp->device, attr->port_num))
		return -EINVAL;
	qp->state = IB_QPS_RESET;
	qp->port = 1;
	if (is_management)
		qp->port = attr->port_num;
	qp->signals_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->max_receives = attr->cap.max_recv_wr;
	INIT_LIST_HEAD(&qp->receives);

	spin_lock_irqsave(&adapter->lock, flags);
	if (adapter->qp_count < SMAD_MAX_QPS) {
		ib_qp->qp_num = new_qp_number(adapter, attr->qp_type);
		list_add_tail(&qp->in_adapter, &adapter->qps);
		adapter->qp_count++;
		error = 0;
	}
	spin_unlock_irqrestore(&adapter->lock, flags);
	return error;
}

/* The caller holds the adapter's lock. */
void smad_flush_receives(struct smad_qp *qp)
{
	struct smad_work *work, *next;

	list_for_each_entry_safe(work, next, &qp->receives, link) {
		list_del(&work->link);
		work->wc.status = IB_WC_WR_FLUSH_ERR;
		smad_complete(qp->ib.recv_cq, work);
	}
	qp->receive_count = 0;
}

static void forget_completions(struct smad_cq *cq, struct smad_qp *qp)
{
	struct smad_work *work, *next;

	list_for_each_entry_safe(work, next, &cq->completions, link) {
		if (work->wc.qp == &qp->ib) {
			free_work(work);
			cq->length--;
		}
	}
}

/* Drops all of a queue pair's work, done or not. The caller holds the adapter's lock. */
static void forget_work(struct smad_qp *qp)
{
	struct smad_work *work, *next;

	list_for_each_entry_safe(work, next, &qp->receives, link)
		free_work(work);
	qp->receive_count = 0;
	forget_completions(to_cq(qp->ib.send_cq), qp);
	forget_completions(to_cq(qp->ib.recv_cq), qp);
}

/* The caller holds the adapter's lock. */
static int change_qp(struct smad_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state next = qp->state;

	if (mask & IB_QP_STATE)
		next = attr->qp_state;
	if (!ib_modify_qp_is_ok(qp->state, next, qp->ib.qp_type, mask))
		return -EINVAL;
	qp->state = next;
	if (mask & IB_QP_PORT)
		qp->port = attr->port_num;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (next == IB_QPS_ERR)
		smad_flush_receives(qp);
	if (next == IB_QPS_RESET)
		forget_work(qp);
	return 0;
}

static int smad_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct smad_adapter *adapter = to_adapter(qp->device);
	unsigned long flags;
	int error;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if ((mask & IB_QP_PORT) && !rdma_is_port_valid(qp->device, attr->port_num))
		return -EINVAL;
	if ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index >= be16_to_cpu(adapter->identity.pkeys))
		return -EINVAL;
	spin_lock_irqsave(&adapter->lock, flags);
	error = change_qp(to_qp(qp), attr, mask);
	spin_unlock_irqrestore(&adapter->lock, flags);
	return error;
}

static int smad_query_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *init_attr)
{
	struct smad_adapter *adapter = to_adapter(ib_qp->device);
	struct smad_qp *qp = to_qp(ib_qp);
	unsigned long flags;

	memset(attr, 0, sizeof(*attr));
	memset(init_attr, 0, sizeof(*init_attr));
	init_attr->qp_type = ib_qp->qp_type;
	spin_lock_irqsave(&adapter->lock, flags);
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->port_num = qp->port;
	attr->pkey_index = qp->pkey_index;
	attr->qkey = qp->qkey;
	spin_unlock_irqrestore(&adapter->lock, flags);
	return 0;
}

/* The RDMA core lets a queue pair go only after it has left its groups. */
static int smad_destroy_qp(struct ib_qp *ib_qp, struct ib_udata *udata)
{
	struct smad_adapter *adapter = to_adapter(ib_qp->device);
	struct smad_qp *qp = to_qp(ib_qp);
	unsigned long flags;

	spin_lock_irqsave(&adapter->lock, flags);
	forget_work(qp);
	list_del(&qp->in_adapter);
	adapter->qp_count--;
	spin_unlock_irqrestore(&adapter->lock, flags);
	return 0;
}

static int smad_create_ah(struct ib_ah *ib_ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct smad_ah *ah = to_ah(ib_ah);

	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL; /* we hold no reference to it */
	if (ah->attr.ah_flags & IB_AH_GRH)
		ah->source_gid = init->ah_attr->grh.sgid_attr->gid;
	return 0;
}

/* Without this, the MAD layer matches no LID-routed response to its request. */
static int smad_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ah)->attr;
	return 0;
}

static int smad_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

/* The caller holds the adapter's lock. */
static struct smad_membership *find_membership(struct smad_adapter *adapter, struct ib_qp *qp, const union ib_gid *gid)
{
	struct smad_membership *membership;

	list_for_each_entry(membership, &adapter->memberships, link) {
		if (membership->qp == to_qp(qp) && !memcmp(&membership->gid, gid, sizeof(*gid)))
			return membership;
	}
	return NULL;
}

/* The caller holds the adapter's lock. */
static int join(struct smad_adapter *adapter, struct ib_qp *qp, const union ib_gid *gid)
{
	struct smad_membership *membership = find_membership(adapter, qp, gid);

	if (membership) {
		membership->count++;
		return 0;
	}
	if (adapter->membership_count == SMAD_MAX_MEMBERSHIPS)
		return -ENOMEM;
	membership = kmalloc(sizeof(*membership), GFP_ATOMIC);
	if (!membership)
		return -ENOMEM;
	membership->qp = to_qp(qp);
	membership->gid = *gid;
	membership->count = 1;
	list_add_tail(&membership->link, &adapter->memberships);
	adapter->membership_count++;
	return 0;
}

/* The caller holds the adapter's lock. */
static int leave(struct smad_adapter *adapter, struct ib_qp *qp, const union ib_gid *gid)
{
	struct smad_membership *membership = find_membership(adapter, qp, gid);

	if (!membership)
		return -EINVAL;
	membership->count--;
	if (membership->count == 0) {
		list_del(&membership->link);
		adapter->membership_count--;
		kfree(membership);
	}
	return 0;
}

static int smad_attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct smad_adapter *adapter = to_adapter(qp->device);
	unsigned long flags;
	int error;

	spin_lock_irqsave(&adapter->lock, flags);
	error = join(adapter, qp, gid);
	spin_unlock_irqrestore(&adapter->lock, flags);
	return error;
}

static int smad_detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct smad_adapter *adapter = to_adapter(qp->device);
	unsigned long flags;
	int error;

	spin_lock_irqsave(&adapter->lock, flags);
	error = leave(adapter, qp, gid);
	spin_unlock_irqrestore(&adapter->lock, flags);
	return error;
}

const struct ib_device_ops smad_queue_ops = {
	.create_cq = smad_create_cq,
	.destroy_cq = smad_destroy_cq,
	.poll_cq = smad_poll_cq,
	.req_notify_cq = smad_req_notify_cq,
	.create_qp = smad_create_qp,
	.modify_qp = smad_modify_qp,
	.query_qp = smad_query_qp,
	.destroy_qp = smad_destroy_qp,
	.create_ah = smad_create_ah,
	.query_ah = smad_query_ah,
	.destroy_ah = smad_destroy_ah,
	.attach_mcast = smad_attach_mcast,
	.detach_mcast = smad_detach_mcast,

	INIT_RDMA_OBJ_SIZE(ib_cq, smad_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, smad_qp, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, smad_ah, ib),
};
