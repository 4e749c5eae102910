//go:build ignore

// The soft switch's data path. It runs on the ingress of every port.
#include "../internal/tc/tc.h"

#define ETH_P_IB 0x88b5

// The capacities, as in softswitch.go.
#define PORTS 64 // port 0 included
#define PKEYS 32
#define MLIDS 4096

#define FIRST_MLID 0xc000
#define PERMISSIVE 0xffff
#define NO_ROUTE 0xff
#define MANAGEMENT_VL 15

// Port states.
#define INIT 2
#define ACTIVE 4

// The tables' blocks.
#define LIDS_PER_BLOCK 64
#define MLIDS_PER_BLOCK 32
#define PORTS_PER_MASK 16

#define GRH_SIZE 40
#define ICRC_SIZE 4
#define VCRC_SIZE 2

// The local route header.
struct lrh {
	__u8 vl_version, sl_next;
	__be16 dlid, words, slid;
};

#define VERSION_MASK 0xf
#define NEXT_MASK 3
#define NEXT_IS_BTH 2
#define NEXT_IS_GRH 3
#define WORDS_MASK 0x7ff

// What forwarding needs to know of a packet.
struct packet {
	__u32 dlid, pkey, qp;
	__u32 words; // from the LRH to the ICRC
	int is_smp, is_multicast;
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

struct traffic {
	__u64 packets, multicast_packets;
	__u64 words; // from the LRH to the ICRC
};

struct counters {
	struct traffic received, sent;
	// Drops on arrival.
	__u64 malformed, inactive_in, bad_pkey_in, no_route, looping, smp_overrun, general_overrun;
	// Drops on departure.
	__u64 inactive_out, too_long, bad_pkey_out;
	__u64 quiet_until; // for report_bad_key
};

// The tables are laid out as in SMPs, and the daemon maps them into its memory.
typedef __u8 lft_block[LIDS_PER_BLOCK];
typedef __be16 mft_block[MLIDS_PER_BLOCK];
typedef __be16 pkey_block[PKEYS];
MAP(lft, BPF_MAP_TYPE_ARRAY, __u32, lft_block, FIRST_MLID / LIDS_PER_BLOCK, BPF_F_MMAPABLE);
MAP(mft, BPF_MAP_TYPE_ARRAY, __u32, mft_block, PORTS / PORTS_PER_MASK * MLIDS / MLIDS_PER_BLOCK, BPF_F_MMAPABLE);
MAP(pkeys, BPF_MAP_TYPE_ARRAY, __u32, pkey_block, PORTS, BPF_F_MMAPABLE);
MAP(node, BPF_MAP_TYPE_ARRAY, __u32, struct node, 1, 0);
MAP(ports, BPF_MAP_TYPE_ARRAY, __u32, struct port, PORTS, 0);
MAP(counters, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct counters, PORTS, 0);
MAP(port_of_ifindex, BPF_MAP_TYPE_HASH, __u32, __u32, PORTS, 0);

// The functions marked GLOBAL are walked by the verifier once, not once a port.
#define GLOBAL __attribute__((noinline))

// Checks a packet's P_Key against port n's table, which is that of the host
// behind it. A limited member may not send as a full one, nor receive from
// another limited one.
GLOBAL int pkey_passes(__u32 n, __u32 pkey, int inbound)
{
	__be16 *table = entry(&pkeys, n);
	if (!table || !(pkey & PARTITION))
		return 0;
	int from_full_member = pkey & FULL_MEMBER;
	int limited_will_do = from_full_member;
	if (inbound)
		limited_will_do = !from_full_member;
	__be16 full = be16(pkey | FULL_MEMBER);
	__be16 limited = be16(pkey & PARTITION);
	for (int i = 0; i < PKEYS; i++) {
		if (table[i] == full || (limited_will_do && table[i] == limited))
			return 1;
	}
	return 0;
}

// SMPs pass from Init on, and all else only when the port is Active.
INLINE int state_passes(struct port *port, int is_smp)
{
	if (is_smp)
		return port->state >= INIT;
	return port->state >= ACTIVE;
}

// Returns the length from the LRH to the VCRC.
INLINE __u32 length_of(struct packet *packet)
{
	return packet->words * 4 + VCRC_SIZE;
}

INLINE void count_traffic(struct traffic *traffic, struct packet *packet)
{
	traffic->packets++;
	traffic->words += packet->words;
	if (packet->is_multicast)
		traffic->multicast_packets++;
}

// Returns the ifindex by which a packet leaves port n, or 0. It counts either.
GLOBAL int may_leave(struct __sk_buff *skb, struct packet *packet, __u32 n)
{
	struct port *port = entry(&ports, n);
	struct counters *count = entry(&counters, n);
	if (!packet || !port || !count)
		return 0;
	if (!state_passes(port, packet->is_smp)) {
		count->inactive_out++;
		return 0;
	}
	if (length_of(packet) > port->max_length) {
		count->too_long++;
		return 0;
	}
	if (!packet->is_smp && port->enforce_outbound && !pkey_passes(n, packet->pkey, 0)) {
		count->bad_pkey_out++;
		report_bad_key(skb, n, &count->quiet_until);
		return 0;
	}
	count_traffic(&count->sent, packet);
	return port->ifindex;
}

// Reads a packet's headers. Returns 0 if it is malformed.
INLINE int parse(struct __sk_buff *skb, struct packet *packet)
{
	// One read takes both headers, unless a GRH lies between them.
	struct {
		struct lrh lrh;
		struct bth bth;
	} headers;
	if (load_bytes(skb, ETH_HLEN, &headers, sizeof headers))
		return 0;
	__u32 next = headers.lrh.sl_next & NEXT_MASK;
	if ((headers.lrh.vl_version & VERSION_MASK) || next < NEXT_IS_BTH)
		return 0;
	__u32 route_size = sizeof headers.lrh;
	if (next == NEXT_IS_GRH) {
		route_size += GRH_SIZE;
		if (load_bytes(skb, ETH_HLEN + route_size, &headers.bth, sizeof headers.bth))
			return 0;
	}
	packet->words = be16(headers.lrh.words) & WORDS_MASK;
	if (length_of(packet) < route_size + sizeof headers.bth + ICRC_SIZE + VCRC_SIZE)
		return 0;
	if (ETH_HLEN + length_of(packet) > skb->len)
		return 0;
	packet->dlid = be16(headers.lrh.dlid);
	packet->pkey = be16(headers.bth.pkey);
	packet->qp = be32(headers.bth.qp) & QP_MASK;
	packet->is_smp = headers.lrh.vl_version >> 4 == MANAGEMENT_VL;
	packet->is_multicast = !packet->is_smp && packet->dlid >= FIRST_MLID && packet->dlid != PERMISSIVE;

	// VL 15 skips the checks of state and P_Key, so it must reach nothing but QP 0.
	return packet->is_smp == (packet->qp == 0);
}

INLINE __u32 unicast_port(struct node *sw, __u32 dlid)
{
	if (dlid == PERMISSIVE)
		return 0;
	__u8 *block = entry(&lft, dlid / LIDS_PER_BLOCK);
	if (!block || dlid == 0 || dlid > sw->linear_top)
		return NO_ROUTE;
	return block[dlid % LIDS_PER_BLOCK];
}

// Returns the ports that the multicast table gives for a LID, as a mask.
INLINE __u64 group_members(struct node *sw, __u32 dlid)
{
	__u32 index = dlid - FIRST_MLID;
	if (index >= MLIDS || (sw->multicast_top && dlid > sw->multicast_top))
		return 0;
	__u64 mask = 0;
	for (int position = 0; position < PORTS / PORTS_PER_MASK; position++) {
		__be16 *block = entry(&mft, position * (MLIDS / MLIDS_PER_BLOCK) + index / MLIDS_PER_BLOCK);
		if (block)
			mask |= (__u64)be16(block[index % MLIDS_PER_BLOCK]) << (PORTS_PER_MASK * position);
	}
	return mask;
}

// Returns the port for a group that the table does not know, as a mask.
INLINE __u64 default_member(struct node *sw, __u32 in)
{
	__u32 n = sw->multicast_primary;
	if (in == sw->multicast_primary)
		n = sw->multicast_not_primary;
	if (n > sw->last_port)
		return 0;
	return 1ull << n;
}

INLINE int drop(__u64 *counter)
{
	*counter += 1;
	return TC_ACT_SHOT;
}

// In this function and the next two, count is that of port in.
INLINE int forward_multicast(struct __sk_buff *skb, struct packet *packet, struct node *sw, __u32 in, struct counters *count)
{
	__u64 mask = group_members(sw, packet->dlid);
	if (!mask)
		mask = default_member(sw, in);
	mask &= ~(1ull << in);
	mask &= ~1ull; // nothing on port 0 joins a group
	if (!mask)
		return drop(&count->no_route);
	for (__u32 n = 1; n < PORTS; n++) {
		if (!(mask >> n & 1))
			continue;
		int ifindex = may_leave(skb, packet, n);
		if (ifindex)
			clone_redirect(skb, ifindex, 0);
	}
	return TC_ACT_STOLEN;
}

// Port 0 takes nothing but MADs, which go up to the daemon.
INLINE int deliver_to_port0(struct __sk_buff *skb, struct packet *packet, __u32 in, struct counters *count)
{
	if (packet->is_smp) {
		if (!hand_over(&smps, skb, in))
			return drop(&count->smp_overrun);
		return TC_ACT_STOLEN;
	}
	if (packet->qp != 1 || packet->dlid == PERMISSIVE)
		return drop(&count->no_route);
	if (!hand_over(&general, skb, in))
		return drop(&count->general_overrun);
	return TC_ACT_STOLEN;
}

INLINE int forward_unicast(struct __sk_buff *skb, struct packet *packet, struct node *sw, __u32 in, struct counters *count)
{
	__u32 out = unicast_port(sw, packet->dlid);
	if (out == 0)
		return deliver_to_port0(skb, packet, in, count);
	if (out > sw->last_port)
		return drop(&count->no_route);
	if (out == in)
		return drop(&count->looping);
	int ifindex = may_leave(skb, packet, out);
	if (!ifindex)
		return TC_ACT_SHOT;
	return redirect(ifindex, 0);
}

SEC("tc") int forward(struct __sk_buff *skb)
{
	if (skb->protocol != be16(ETH_P_IB) || skb->vlan_present)
		return TC_ACT_UNSPEC;
	__u32 *number = entry(&port_of_ifindex, skb->ifindex);
	if (!number)
		return TC_ACT_SHOT;
	__u32 in = *number;
	struct node *sw = entry(&node, 0);
	struct port *port = entry(&ports, in);
	struct counters *count = entry(&counters, in);
	if (!sw || !port || !count)
		return TC_ACT_SHOT;

	struct packet packet;
	if (!parse(skb, &packet))
		return drop(&count->malformed);
	count_traffic(&count->received, &packet);

	if (!state_passes(port, packet.is_smp))
		return drop(&count->inactive_in);
	if (!packet.is_smp && port->enforce_inbound && !pkey_passes(in, packet.pkey, 1)) {
		report_bad_key(skb, in, &count->quiet_until);
		return drop(&count->bad_pkey_in);
	}
	if (packet.is_multicast)
		return forward_multicast(skb, &packet, sw, in, count);
	return forward_unicast(skb, &packet, sw, in, count);
}
