//go:build ignore

// The soft switch's data path. It runs on the ingress of every port.
#include "../internal/tc/tc.h"

#define ETH_P_IB 0x88b5
#define PORTS 64 // port 0 included
#define PKEYS 32
#define FIRST_MLID 0xc000
#define MLIDS 4096
#define PERMISSIVE 0xffff
#define NO_ROUTE 0xff
#define MANAGEMENT_VL 15
#define INIT 2 // port states
#define ACTIVE 4
#define NEXT_IS_BTH 2
#define NEXT_IS_GRH 3
#define GRH_SIZE 40
#define ICRC_SIZE 4
#define VCRC_SIZE 2

struct lrh {
	__u8 vl_version, sl_next;
	__be16 dlid, words, slid;
};

// The program does not read the "saved" members. They hold the rest of the
// switch's state for the next daemon.
struct node {
	__u16 linear_top, multicast_top;
	__u8 multicast_primary, multicast_not_primary;
	__u8 last_port;
	__u8 saved[505];
};

struct port {
	__u32 ifindex;
	__u16 max_length; // from the LRH to the VCRC
	__u8 state;
	_Bool enforce_inbound, enforce_outbound;
	__u8 saved[503];
};

struct counters {
	__u64 received, received_bytes, sent, sent_bytes;
	__u64 malformed, not_active, no_route, too_long, bad_pkey, overrun;
	__u64 quiet_until;
};

// The tables are laid out as in SMPs, and the daemon maps them into its memory.
typedef __u8 lft_block[64];
typedef __be16 mft_block[32];
typedef __be16 pkey_block[PKEYS];
MAP(lft, BPF_MAP_TYPE_ARRAY, __u32, lft_block, FIRST_MLID / 64, BPF_F_MMAPABLE);
MAP(mft, BPF_MAP_TYPE_ARRAY, __u32, mft_block, PORTS / 16 * MLIDS / 32, BPF_F_MMAPABLE);
MAP(pkeys, BPF_MAP_TYPE_ARRAY, __u32, pkey_block, PORTS, BPF_F_MMAPABLE);
MAP(node, BPF_MAP_TYPE_ARRAY, __u32, struct node, 1, 0);
MAP(ports, BPF_MAP_TYPE_ARRAY, __u32, struct port, PORTS, 0);
MAP(counters, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct counters, PORTS, 0);
MAP(port_of_ifindex, BPF_MAP_TYPE_HASH, __u32, __u32, PORTS, 0);

// Checks a packet's P_Key against port n's table, which is that of the host
// behind it. A limited member may not send as a full one, nor receive from
// another limited one. This and may_leave are global so that the verifier walks
// each once, not once a port.
__attribute__((noinline)) int pkey_passes(__u32 n, __u32 pkey, int inbound)
{
	__be16 *table = at(&pkeys, n);
	if (!table || !(pkey & PARTITION))
		return 0;
	int limited_will_do = inbound ? !(pkey & FULL_MEMBER) : pkey & FULL_MEMBER;
	__be16 full = be16(pkey | FULL_MEMBER), limited = be16(pkey & PARTITION);
	for (int i = 0; i < PKEYS; i++)
		if (table[i] == full || (limited_will_do && table[i] == limited))
			return 1;
	return 0;
}

// Returns the ifindex by which a packet leaves port n, or 0. It counts either.
__attribute__((noinline)) int may_leave(struct __sk_buff *skb, __u32 n, __u32 length, __u32 pkey, int is_smp)
{
	struct port *port = at(&ports, n);
	struct counters *count = at(&counters, n);
	if (!port || !count)
		return 0;
	if (port->state < (is_smp ? INIT : ACTIVE)) {
		count->not_active++;
	} else if (length > port->max_length) {
		count->too_long++;
	} else if (!is_smp && port->enforce_outbound && !pkey_passes(n, pkey, 0)) {
		count->bad_pkey++;
		report_bad_key(skb, n, &count->quiet_until);
	} else {
		count->sent++;
		count->sent_bytes += length;
		return port->ifindex;
	}
	return 0;
}

INLINE __u32 unicast_port(struct node *sw, __u32 dlid)
{
	__u8 *block = at(&lft, dlid / 64);
	return block && dlid && dlid <= sw->linear_top ? block[dlid % 64] : NO_ROUTE;
}

// Returns the ports of a multicast LID as a mask. A group that the table does
// not know has a default port.
INLINE __u64 multicast_ports(struct node *sw, __u32 dlid, __u32 in)
{
	__u32 index = dlid - FIRST_MLID;
	__u64 mask = 0;
	if (index < MLIDS && (!sw->multicast_top || dlid <= sw->multicast_top)) {
		for (int position = 0; position < PORTS / 16; position++) {
			__be16 *block = at(&mft, position * (MLIDS / 32) + index / 32);
			if (block)
				mask |= (__u64)be16(block[index % 32]) << 16 * position;
		}
	}
	if (mask)
		return mask;
	__u32 n = in == sw->multicast_primary ? sw->multicast_not_primary : sw->multicast_primary;
	return n <= sw->last_port ? 1ull << n : 0;
}

INLINE int drop(__u64 *counter)
{
	++*counter;
	return TC_ACT_SHOT;
}

SEC("tc") int forward(struct __sk_buff *skb)
{
	if (skb->protocol != be16(ETH_P_IB) || skb->vlan_present)
		return TC_ACT_UNSPEC;
	__u32 *number = at(&port_of_ifindex, skb->ifindex);
	if (!number)
		return TC_ACT_SHOT;
	__u32 in = *number;
	struct node *sw = at(&node, 0);
	struct port *port = at(&ports, in);
	struct counters *count = at(&counters, in);
	if (!sw || !port || !count)
		return TC_ACT_SHOT;

	struct {
		struct lrh lrh;
		struct bth bth;
	} h;
	if (load_bytes(skb, ETH_HLEN, &h, sizeof h))
		return drop(&count->malformed);
	__u32 next = h.lrh.sl_next & 3, dlid = be16(h.lrh.dlid);
	__u32 route = sizeof h.lrh + (next == NEXT_IS_GRH ? GRH_SIZE : 0);
	__u32 length = (be16(h.lrh.words) & 0x7ff) * 4 + VCRC_SIZE;
	if ((h.lrh.vl_version & 0xf) || next < NEXT_IS_BTH ||
	    length < route + sizeof h.bth + ICRC_SIZE + VCRC_SIZE || ETH_HLEN + length > skb->len ||
	    (next == NEXT_IS_GRH && load_bytes(skb, ETH_HLEN + route, &h.bth, sizeof h.bth)))
		return drop(&count->malformed);
	// VL 15 skips the checks below, so it must reach nothing but QP 0.
	int is_smp = h.lrh.vl_version >> 4 == MANAGEMENT_VL;
	if (is_smp != !(be32(h.bth.qp) & 0xffffff))
		return drop(&count->malformed);
	count->received++;
	count->received_bytes += length;

	__u32 pkey = be16(h.bth.pkey);
	if (port->state < (is_smp ? INIT : ACTIVE))
		return drop(&count->not_active);
	if (!is_smp && port->enforce_inbound && !pkey_passes(in, pkey, 1)) {
		report_bad_key(skb, in, &count->quiet_until);
		return drop(&count->bad_pkey);
	}

	// Port 0 takes nothing but SMPs.
	if (!is_smp && dlid >= FIRST_MLID && dlid != PERMISSIVE) {
		__u64 mask = multicast_ports(sw, dlid, in) & ~(1ull << in | 1);
		if (!mask)
			return drop(&count->no_route);
		for (__u32 n = 1; n < PORTS; n++) {
			int ifindex = mask >> n & 1 ? may_leave(skb, n, length, pkey, 0) : 0;
			if (ifindex)
				clone_redirect(skb, ifindex, 0);
		}
		return TC_ACT_STOLEN;
	}
	__u32 out = dlid == PERMISSIVE ? 0 : unicast_port(sw, dlid);
	if (out == 0 && is_smp)
		return hand_over(&smps, skb, in) ? TC_ACT_STOLEN : drop(&count->overrun);
	if (out == 0 || out == in || out > sw->last_port)
		return drop(&count->no_route);
	int ifindex = may_leave(skb, out, length, pkey, is_smp);
	return ifindex ? redirect(ifindex, 0) : TC_ACT_SHOT;
}
