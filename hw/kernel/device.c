/* The adapter as the RDMA core sees it: its identity, its ports, and the MADs that end at it. */
#include <linux/module.h>

#include "smad.h"

/* How long a question waits for its turn, and then for its answer. */
#define QUESTION_TIMEOUT (5 * HZ)

static int smad_query_device(struct ib_device *device, struct ib_device_attr *attr, struct ib_udata *udata)
{
	const struct smad_register *identity = &to_adapter(device)->identity;

	attr->sys_image_guid = identity->system_image_guid;
	attr->vendor_id = be32_to_cpu(identity->vendor_id);
	attr->vendor_part_id = be16_to_cpu(identity->device_id);
	attr->hw_ver = be32_to_cpu(identity->revision);
	attr->max_pkeys = be16_to_cpu(identity->pkeys);
	attr->device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID;
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	attr->max_qp = SMAD_MAX_QPS;
	attr->max_qp_wr = SMAD_MAX_WRS;
	attr->max_send_sge = SMAD_MAX_SGES;
	attr->max_recv_sge = SMAD_MAX_SGES;
	attr->max_cq = INT_MAX;
	attr->max_cqe = SMAD_MAX_CQES;
	attr->max_pd = INT_MAX;
	attr->max_ah = INT_MAX;
	attr->max_mcast_grp = SMAD_MAX_MEMBERSHIPS;
	attr->max_mcast_qp_attach = SMAD_MAX_QPS;
	attr->max_total_mcast_qp_attach = SMAD_MAX_MEMBERSHIPS;
	return 0;
}

static int smad_query_port(struct ib_device *device, u32 number, struct ib_port_attr *attr)
{
	struct smad_adapter *adapter = to_adapter(device);
	const struct smad_port *port = smad_port(adapter, number);
	const struct smad_port_state *now = &port->now;
	unsigned long flags;

	attr->gid_tbl_len = be16_to_cpu(adapter->identity.guids);
	attr->pkey_tbl_len = be16_to_cpu(adapter->identity.pkeys);
	attr->max_msg_sz = SMAD_MAX_PAYLOAD;

	spin_lock_irqsave(&adapter->lock, flags);
	attr->state = now->state;
	attr->phys_state = now->phys_state;
	attr->max_mtu = now->max_mtu;
	attr->active_mtu = now->active_mtu;
	attr->max_vl_num = now->vl_cap;
	attr->active_width = now->width;
	attr->active_speed = be16_to_cpu(now->speed);
	attr->lid = be16_to_cpu(now->lid);
	attr->lmc = now->lmc;
	attr->sm_lid = be16_to_cpu(now->sm_lid);
	attr->sm_sl = now->sm_sl;
	attr->subnet_timeout = now->subnet_timeout;
	attr->init_type_reply = now->init_type_reply;
	attr->subnet_prefix = be64_to_cpu(now->prefix);
	attr->port_cap_flags = be32_to_cpu(now->cap_mask) | port->services;
	attr->port_cap_flags2 = be16_to_cpu(now->cap_mask2);
	attr->bad_pkey_cntr = be16_to_cpu(now->pkey_violations);
	attr->qkey_viol_cntr = be16_to_cpu(now->qkey_violations);
	spin_unlock_irqrestore(&adapter->lock, flags);
	return 0;
}

/* RDMA_CORE_PORT_IBA_IB is what makes the MAD layer create a QP 0, and umad accept agents for it. */
static int smad_get_port_immutable(struct ib_device *device, u32 number, struct ib_port_immutable *immutable)
{
	const struct smad_register *identity = &to_adapter(device)->identity;

	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = be16_to_cpu(identity->guids);
	immutable->pkey_tbl_len = be16_to_cpu(identity->pkeys);
	return 0;
}

static int smad_query_pkey(struct ib_device *device, u32 number, u16 index, u16 *pkey)
{
	struct smad_adapter *adapter = to_adapter(device);
	unsigned long flags;

	if (index >= be16_to_cpu(adapter->identity.pkeys))
		return -EINVAL;
	spin_lock_irqsave(&adapter->lock, flags);
	*pkey = be16_to_cpu(smad_port(adapter, number)->now.pkeys[index]);
	spin_unlock_irqrestore(&adapter->lock, flags);
	return 0;
}

static int smad_query_gid(struct ib_device *device, u32 number, int index, union ib_gid *gid)
{
	struct smad_adapter *adapter = to_adapter(device);
	const struct smad_port_state *now = &smad_port(adapter, number)->now;
	unsigned long flags;

	if (index < 0 || index >= be16_to_cpu(adapter->identity.guids))
		return -EINVAL;
	spin_lock_irqsave(&adapter->lock, flags);
	gid->global.subnet_prefix = now->prefix;
	gid->global.interface_id = now->guids[index];
	spin_unlock_irqrestore(&adapter->lock, flags);
	return 0;
}

/* Opening issmN comes here, and so does ib_cm. */
static int smad_modify_port(struct ib_device *device, u32 number, int mask, struct ib_port_modify *change)
{
	struct smad_adapter *adapter = to_adapter(device);
	struct smad_port *port = smad_port(adapter, number);
	struct smad_services *services;
	struct sk_buff *message;
	unsigned long flags;
	u32 next;
	int error;

	if (mask)
		return -EOPNOTSUPP;
	message = smad_new_message(SMAD_SERVICES, number, sizeof(*services));
	if (!message)
		return -ENOMEM;
	services = (struct smad_services *)message->data;

	spin_lock_irqsave(&adapter->lock, flags);
	next = (port->services | change->set_port_cap_mask) & ~change->clr_port_cap_mask;
	services->cap_mask = cpu_to_be32(next);
	error = smad_queue_message(adapter, &adapter->control, message);
	if (!error)
		port->services = next;
	spin_unlock_irqrestore(&adapter->lock, flags);
	return error;
}

/* Writing node_desc in sysfs comes here. */
static int smad_modify_device(struct ib_device *device, int mask, struct ib_device_modify *change)
{
	struct smad_adapter *adapter = to_adapter(device);
	struct smad_description *description;
	struct sk_buff *message;
	int error;

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	message = smad_new_message(SMAD_DESCRIPTION, 0, sizeof(*description));
	if (!message)
		return -ENOMEM;
	description = (struct smad_description *)message->data;
	memcpy(description->text, change->node_desc, sizeof(description->text));
	error = smad_queue_message(adapter, &adapter->control, message);
	if (!error)
		memcpy(device->node_desc, change->node_desc, sizeof(device->node_desc));
	return error;
}

/* Sends a question, and waits for its answer. The caller holds adapter->asking. */
static int ask(struct smad_adapter *adapter, u32 port, const struct ib_mad *mad)
{
	struct smad_local_mad *question;
	struct sk_buff *message = smad_new_message(SMAD_QUESTION, port, sizeof(*question));
	int error;

	if (!message)
		return -ENOMEM;
	question = (struct smad_local_mad *)message->data;
	memcpy(question->mad, mad, sizeof(question->mad));

	spin_lock_irq(&adapter->lock);
	adapter->question_serial++;
	adapter->answered = false;
	question->serial = cpu_to_be32(adapter->question_serial);
	spin_unlock_irq(&adapter->lock);

	error = smad_queue_message(adapter, &adapter->control, message);
	if (error)
		return error;
	wait_event_killable_timeout(adapter->answer_came, READ_ONCE(adapter->answered) || READ_ONCE(adapter->closing),
				    QUESTION_TIMEOUT);

	/* From here on smad_take_answer leaves adapter->answer alone. */
	spin_lock_irq(&adapter->lock);
	if (!adapter->answered)
		error = -ETIMEDOUT;
	adapter->answered = true;
	spin_unlock_irq(&adapter->lock);
	return error;
}

/* An answer that comes too late is ignored. */
void smad_take_answer(struct smad_adapter *adapter, const struct smad_local_mad *answer)
{
	spin_lock_irq(&adapter->lock);
	if (!adapter->answered && be32_to_cpu(answer->serial) == adapter->question_serial) {
		adapter->answer = *answer;
		adapter->answered = true;
	}
	spin_unlock_irq(&adapter->lock);
	wake_up(&adapter->answer_came);
}

/*
 * The MAD layer shows the driver each MAD first. This is all that a driver needs
 * to pass SMPs up: to have this operation, and return plain IB_MAD_RESULT_SUCCESS.
 *
 * Otherwise the agent is in user space below us, and has already let through what
 * arrives as a packet. What starts on this host has no GRH: a zero-hop SMP, or a
 * read of a counter in sysfs. Its reply must be ready when we return.
 */
static int smad_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
			    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
			    u16 *out_pkey_index)
{
	struct smad_adapter *adapter = to_adapter(device);
	int result = IB_MAD_RESULT_SUCCESS;

	if (adapter->identity.pass_up || grh)
		return result;
	if (down_timeout(&adapter->asking, QUESTION_TIMEOUT))
		return result | IB_MAD_RESULT_CONSUMED;
	if (ask(adapter, port, in) || adapter->answer.verdict == SMAD_CONSUMED) {
		result |= IB_MAD_RESULT_CONSUMED;
	} else if (adapter->answer.verdict == SMAD_REPLY) {
		memcpy(out, adapter->answer.mad, sizeof(adapter->answer.mad));
		result |= IB_MAD_RESULT_REPLY;
	}
	up(&adapter->asking);
	return result;
}

/* Dispatches a port's events, once the RDMA core knows the port. */
static void dispatch_events(struct smad_adapter *adapter, u32 number)
{
	/* The caches come first, so that clients find them current. */
	static const enum ib_event_type order[] = {
		IB_EVENT_GID_CHANGE, IB_EVENT_PKEY_CHANGE, IB_EVENT_LID_CHANGE, IB_EVENT_SM_CHANGE,
		IB_EVENT_PORT_ERR, IB_EVENT_PORT_ACTIVE, IB_EVENT_CLIENT_REREGISTER,
	};
	struct smad_port *port = smad_port(adapter, number);
	struct ib_event event = { .device = &adapter->ib, .element.port_num = number };
	unsigned long events = 0;
	size_t i;

	spin_lock_irq(&adapter->lock);
	if (adapter->stage == SMAD_REGISTERED && number <= adapter->identity.ports) {
		events = port->events;
		port->events = 0;
	}
	spin_unlock_irq(&adapter->lock);

	for (i = 0; i < ARRAY_SIZE(order); i++) {
		event.event = order[i];
		if (events & BIT(event.event))
			ib_dispatch_event(&event);
	}
}

static unsigned long events_between(const struct smad_port_state *last, const struct smad_port_state *next)
{
	unsigned long events = 0;

	if (next->state == IB_PORT_ACTIVE && last->state != IB_PORT_ACTIVE)
		events |= BIT(IB_EVENT_PORT_ACTIVE);
	if (next->state != IB_PORT_ACTIVE && last->state == IB_PORT_ACTIVE)
		events |= BIT(IB_EVENT_PORT_ERR);
	if (next->lid != last->lid || next->lmc != last->lmc)
		events |= BIT(IB_EVENT_LID_CHANGE);
	if (next->sm_lid != last->sm_lid || next->sm_sl != last->sm_sl)
		events |= BIT(IB_EVENT_SM_CHANGE);
	if (memcmp(next->pkeys, last->pkeys, sizeof(next->pkeys)))
		events |= BIT(IB_EVENT_PKEY_CHANGE);
	if (next->prefix != last->prefix || memcmp(next->guids, last->guids, sizeof(next->guids)))
		events |= BIT(IB_EVENT_GID_CHANGE);
	return events;
}

void smad_set_port(struct smad_adapter *adapter, const struct smad_port_state *next)
{
	struct smad_port *port = smad_port(adapter, next->header.port);

	spin_lock_irq(&adapter->lock);
	if (adapter->stage != SMAD_NEW)
		port->events |= events_between(&port->now, next);
	port->now = *next;
	spin_unlock_irq(&adapter->lock);
	dispatch_events(adapter, next->header.port);
}

void smad_reregister(struct smad_adapter *adapter, u32 number)
{
	spin_lock_irq(&adapter->lock);
	smad_port(adapter, number)->events |= BIT(IB_EVENT_CLIENT_REREGISTER);
	spin_unlock_irq(&adapter->lock);
	dispatch_events(adapter, number);
}

/* User space gets a uverbs file that tells of the adapter and its events, but no queues. */
static int smad_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void smad_leave_ucontext(struct ib_ucontext *context)
{
}

static int smad_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	if (udata)
		return -EOPNOTSUPP;
	return 0;
}

static int smad_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* Datagrams need no memory regions, but without these three the adapter would get no umad. */
static struct ib_mr *smad_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *smad_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				      struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int smad_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sprintf(text, "smad\n");
}

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sprintf(text, "smad_ib\n");
}

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sprintf(text, "%x\n", rdma_device_to_ibdev(device)->attrs.hw_ver);
}

static DEVICE_ATTR_RO(hca_type);
static DEVICE_ATTR_RO(board_id);
static DEVICE_ATTR_RO(hw_rev);

static struct attribute *smad_attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_board_id.attr,
	&dev_attr_hw_rev.attr,
	NULL,
};

static const struct attribute_group smad_attribute_group = { .attrs = smad_attributes };

struct smad_pd {
	struct ib_pd ib;
};

struct smad_ucontext {
	struct ib_ucontext ib;
};

static const struct ib_device_ops smad_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.uverbs_abi_ver = 1,
	.device_group = &smad_attribute_group,

	.query_device = smad_query_device,
	.query_port = smad_query_port,
	.get_port_immutable = smad_get_port_immutable,
	.query_pkey = smad_query_pkey,
	.query_gid = smad_query_gid,
	.modify_port = smad_modify_port,
	.modify_device = smad_modify_device,
	.process_mad = smad_process_mad,

	.alloc_ucontext = smad_alloc_ucontext,
	.dealloc_ucontext = smad_leave_ucontext,
	.disassociate_ucontext = smad_leave_ucontext, /* without it, removal waits for every uverbs file */
	.alloc_pd = smad_alloc_pd,
	.dealloc_pd = smad_dealloc_pd,
	.get_dma_mr = smad_get_dma_mr,
	.reg_user_mr = smad_reg_user_mr,
	.dereg_mr = smad_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_pd, smad_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, smad_ucontext, ib),
};

static void set_down(struct smad_port_state *port)
{
	port->state = IB_PORT_DOWN;
	port->phys_state = IB_PORT_PHYS_STATE_POLLING;
}

struct smad_adapter *smad_new_adapter(struct device *parent)
{
	struct smad_adapter *adapter = ib_alloc_device(smad_adapter, ib);
	u32 number;

	if (!adapter)
		return NULL;
	spin_lock_init(&adapter->lock);
	INIT_LIST_HEAD(&adapter->qps);
	INIT_LIST_HEAD(&adapter->memberships);
	skb_queue_head_init(&adapter->control);
	skb_queue_head_init(&adapter->smps);
	skb_queue_head_init(&adapter->data);
	init_waitqueue_head(&adapter->readable);
	sema_init(&adapter->asking, 1);
	init_waitqueue_head(&adapter->answer_came);
	adapter->answered = true;
	for (number = 1; number <= SMAD_MAX_PORTS; number++) {
		struct smad_port_state *port = &smad_port(adapter, number)->now;

		set_down(port);
		port->max_mtu = IB_MTU_256;
		port->active_mtu = IB_MTU_256;
	}

	adapter->ib.dev.parent = parent;
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.num_comp_vectors = 1; /* IPoIB divides by it */
	adapter->ib.uverbs_cmd_mask = BIT_ULL(IB_USER_VERBS_CMD_GET_CONTEXT) | BIT_ULL(IB_USER_VERBS_CMD_QUERY_DEVICE) |
				      BIT_ULL(IB_USER_VERBS_CMD_QUERY_PORT);
	ib_set_device_ops(&adapter->ib, &smad_device_ops);
	ib_set_device_ops(&adapter->ib, &smad_queue_ops);
	ib_set_device_ops(&adapter->ib, &smad_packet_ops);
	return adapter;
}

/*
 * A file has one try. The RDMA core asks for the ports' counters meanwhile, so
 * another thread should be answering questions.
 */
int smad_register(struct smad_adapter *adapter, const struct smad_register *identity)
{
	const char *name = identity->name;
	bool is_new;
	u32 number;
	int error;

	spin_lock_irq(&adapter->lock);
	is_new = adapter->stage == SMAD_NEW;
	if (is_new) {
		adapter->stage = SMAD_REGISTERING;
		adapter->identity = *identity;
	}
	spin_unlock_irq(&adapter->lock);
	if (!is_new)
		return -EALREADY;

	adapter->ib.node_guid = identity->node_guid;
	adapter->ib.phys_port_cnt = identity->ports;
	if (!name[0])
		name = "smad%d";
	/* With no device for DMA, the addresses in work requests are the kernel's own. */
	error = ib_register_device(&adapter->ib, name, NULL);
	if (error)
		return error;

	spin_lock_irq(&adapter->lock);
	adapter->stage = SMAD_REGISTERED;
	spin_unlock_irq(&adapter->lock);
	for (number = 1; number <= identity->ports; number++)
		dispatch_events(adapter, number);
	return 0;
}

/* The ports go down first, or IPoIB would wait for the SA to answer as it leaves its groups. */
void smad_remove_adapter(struct smad_adapter *adapter)
{
	u32 number;

	WRITE_ONCE(adapter->closing, true);
	wake_up(&adapter->answer_came);
	if (adapter->stage == SMAD_REGISTERED) {
		for (number = 1; number <= adapter->identity.ports; number++) {
			struct smad_port_state down = smad_port(adapter, number)->now;

			down.header.port = number;
			set_down(&down);
			smad_set_port(adapter, &down);
		}
		ib_unregister_device(&adapter->ib);
	}
	skb_queue_purge(&adapter->control);
	skb_queue_purge(&adapter->smps);
	skb_queue_purge(&adapter->data);
	ib_dealloc_device(&adapter->ib);
}
