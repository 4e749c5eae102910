/* The character device /dev/smad_ib. Each open file is one adapter, which goes when it is closed. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "smad.h"

/* How many messages may wait for user space in each queue. */
#define QUEUE_LIMIT 1024

#define QP_MASK 0xffffff
#define FLOW_LABEL_MASK 0xfffff
#define MAX_SL 15
#define MAX_LMC 7

static struct miscdevice smad_misc;

/* Returns a message of zeros behind its header, or NULL. It never sleeps. */
struct sk_buff *smad_new_message(enum smad_type type, u32 port, size_t size)
{
	struct sk_buff *message = alloc_skb(size, GFP_ATOMIC | __GFP_NOWARN);
	struct smad_header *header;

	if (!message)
		return NULL;
	header = skb_put_zero(message, size);
	header->type = type;
	header->port = port;
	return message;
}

/* Takes a message over. It fails if user space has fallen too far behind. */
int smad_queue_message(struct smad_adapter *adapter, struct sk_buff_head *queue, struct sk_buff *message)
{
	if (skb_queue_len_lockless(queue) >= QUEUE_LIMIT) {
		dev_kfree_skb_any(message);
		return -ENOBUFS;
	}
	skb_queue_tail(queue, message);
	wake_up_interruptible(&adapter->readable);
	return 0;
}

static bool has_message(struct smad_adapter *adapter)
{
	return !skb_queue_empty_lockless(&adapter->control) || !skb_queue_empty_lockless(&adapter->smps) ||
	       !skb_queue_empty_lockless(&adapter->data);
}

/* A read never waits; poll does. A message that does not fit the buffer is lost. */
static ssize_t smad_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct smad_adapter *adapter = file->private_data;
	struct sk_buff *message = skb_dequeue(&adapter->control);
	ssize_t result;

	if (!message)
		message = skb_dequeue(&adapter->smps);
	if (!message)
		message = skb_dequeue(&adapter->data);
	if (!message)
		return -EAGAIN;
	result = message->len;
	if (message->len > size)
		result = -EMSGSIZE;
	else if (copy_to_user(buffer, message->data, message->len))
		result = -EFAULT;
	consume_skb(message);
	return result;
}

static __poll_t smad_poll(struct file *file, poll_table *table)
{
	struct smad_adapter *adapter = file->private_data;

	poll_wait(file, &adapter->readable, table);
	if (has_message(adapter))
		return EPOLLIN | EPOLLRDNORM | EPOLLOUT;
	return EPOLLOUT;
}

static bool is_name(const char *name)
{
	size_t length = strnlen(name, SMAD_NAME_SIZE);

	/* The RDMA core would take a % as part of a format. */
	return length < SMAD_NAME_SIZE && !strpbrk(name, "%/ \t\n") && name[0] != '.';
}

static int take_register(struct smad_adapter *adapter, const struct smad_register *identity, size_t size)
{
	if (size < offsetofend(struct smad_register, version))
		return -EINVAL;
	if (be16_to_cpu(identity->version) != SMAD_VERSION)
		return -EPROTONOSUPPORT;
	if (size != sizeof(*identity) || identity->pass_up > 1 || !is_name(identity->name))
		return -EINVAL;
	if (identity->ports == 0 || identity->ports > SMAD_MAX_PORTS)
		return -EINVAL;
	if (identity->guids == 0 || be16_to_cpu(identity->guids) > SMAD_MAX_GUIDS)
		return -EINVAL;
	if (identity->pkeys == 0 || be16_to_cpu(identity->pkeys) > SMAD_MAX_PKEYS)
		return -EINVAL;
	return smad_register(adapter, identity);
}

static int take_description(struct smad_adapter *adapter, const struct smad_description *description, size_t size)
{
	if (size != sizeof(*description))
		return -EINVAL;
	memcpy(adapter->ib.node_desc, description->text, sizeof(description->text));
	return 0;
}

static bool is_mtu(u8 code)
{
	return code >= IB_MTU_256 && code <= IB_MTU_4096;
}

static int take_port(struct smad_adapter *adapter, const struct smad_port_state *port, size_t size)
{
	if (size != sizeof(*port))
		return -EINVAL;
	if (port->state < IB_PORT_DOWN || port->state > IB_PORT_ACTIVE)
		return -EINVAL;
	if (!is_mtu(port->max_mtu) || !is_mtu(port->active_mtu) || port->lmc > MAX_LMC || port->sm_sl > MAX_SL)
		return -EINVAL;
	smad_set_port(adapter, port);
	return 0;
}

static int take_reregister(struct smad_adapter *adapter, const struct smad_header *header, size_t size)
{
	if (size != sizeof(*header))
		return -EINVAL;
	smad_reregister(adapter, header->port);
	return 0;
}

static int take_answer(struct smad_adapter *adapter, const struct smad_local_mad *answer, size_t size)
{
	if (size != sizeof(*answer) || answer->verdict > SMAD_CONSUMED)
		return -EINVAL;
	smad_take_answer(adapter, answer);
	return 0;
}

static int take_packet(struct smad_adapter *adapter, const struct smad_packet *packet, size_t size)
{
	if (size < sizeof(*packet) || packet->sl > MAX_SL || packet->global > 1)
		return -EINVAL;
	if (be32_to_cpu(packet->source_qp) > QP_MASK || be32_to_cpu(packet->dest_qp) > QP_MASK)
		return -EINVAL;
	if (be32_to_cpu(packet->flow_label) > FLOW_LABEL_MASK)
		return -EINVAL;
	smad_receive(adapter, packet, size - sizeof(*packet));
	return 0;
}

/* The message is at least a header long. */
static int take_message(struct smad_adapter *adapter, const void *message, size_t size)
{
	const struct smad_header *header = message;

	if (header->type == SMAD_REGISTER)
		return take_register(adapter, message, size);
	if (header->type == SMAD_DESCRIPTION)
		return take_description(adapter, message, size);

	/* Every adapter has room for all the ports, though it may register fewer. */
	if (header->port == 0 || header->port > SMAD_MAX_PORTS)
		return -EINVAL;
	switch (header->type) {
	case SMAD_PORT:
		return take_port(adapter, message, size);
	case SMAD_REREGISTER:
		return take_reregister(adapter, message, size);
	case SMAD_ANSWER:
		return take_answer(adapter, message, size);
	case SMAD_PACKET:
		return take_packet(adapter, message, size);
	}
	return -EINVAL;
}

static ssize_t smad_write(struct file *file, const char __user *buffer, size_t size, loff_t *position)
{
	void *message;
	int error;

	if (size < sizeof(struct smad_header) || size > sizeof(struct smad_packet) + SMAD_MAX_PAYLOAD)
		return -EINVAL;
	message = memdup_user(buffer, size);
	if (IS_ERR(message))
		return PTR_ERR(message);
	error = take_message(file->private_data, message, size);
	kfree(message);
	if (error)
		return error;
	return size;
}

static int smad_open(struct inode *inode, struct file *file)
{
	file->private_data = smad_new_adapter(smad_misc.this_device);
	if (!file->private_data)
		return -ENOMEM;
	return stream_open(inode, file);
}

static int smad_release(struct inode *inode, struct file *file)
{
	smad_remove_adapter(file->private_data);
	return 0;
}

static const struct file_operations smad_file_ops = {
	.owner = THIS_MODULE,
	.open = smad_open,
	.release = smad_release,
	.read = smad_read,
	.write = smad_write,
	.poll = smad_poll,
};

static struct miscdevice smad_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "smad_ib",
	.fops = &smad_file_ops,
	.mode = 0600,
};

module_misc_device(smad_misc);

MODULE_DESCRIPTION("InfiniBand adapter whose silicon is a program");
/* The project has not chosen a licence. With this one, the build refuses any GPL-only symbol. */
MODULE_LICENSE("Proprietary");
