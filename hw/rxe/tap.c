//go:build ignore

// Shows the daemon the RoCEv2 packets that rxe is about to drop. It changes and
// keeps back nothing.
#include "../internal/tc/tc.h"

#define PACKET_OTHERHOST 3
#define IPV4_SIZE 20
#define IPV4_NO_OPTIONS 0x45 // the version and the header's length
#define IPV4_FRAGMENT_MASK 0x3fff
#define IPV6_SIZE 40
#define PROTOCOL_UDP 17
#define ROCE_PORT 4791
#define UNRELIABLE_DATAGRAM 3 // the top three bits of an opcode
#define DETH_SIZE 8
#define MAD_CLASS_OFFSET 1
#define PERFORMANCE_CLASS 4

// The tags of records, as in keys.go.
enum { BAD_PKEY, BAD_QKEY, NEW_QKEY };

struct tally {
	__u64 malformed, smp_overrun, general_overrun;
	__u64 pkey_quiet_until, qkey_quiet_until;
};
MAP(tally, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct tally, 1, 0);

// Only the kernel knows the Q_Keys of QPs above 1. So the daemon is shown the
// first datagram with each pair, and sees whether the kernel counts a violation.
struct pair {
	__u32 qp, qkey;
};
MAP(seen, BPF_MAP_TYPE_LRU_HASH, struct pair, __u8, 4096, 0);

// As much of an IP header as tells RoCEv2 from the rest.
union ip_start {
	struct {
		__u8 version_length, service;
		__be16 length, id, fragment;
		__u8 ttl, protocol;
	} v4;
	struct {
		__u8 version_class_label[4];
		__be16 length;
		__u8 next;
	} v6;
};

struct udp {
	__be16 source, destination, length, checksum;
};

// Returns where the UDP header starts, or 0. RoCEv2 has no IP options,
// extension headers or fragments.
INLINE __u32 find_udp(struct __sk_buff *skb)
{
	union ip_start ip;
	if (skb->vlan_present || skb->pkt_type == PACKET_OTHERHOST)
		return 0;
	if (load_bytes(skb, ETH_HLEN, &ip, sizeof ip))
		return 0;
	if (skb->protocol == be16(ETH_P_IPV6) && ip.v6.next == PROTOCOL_UDP)
		return ETH_HLEN + IPV6_SIZE;
	if (skb->protocol != be16(ETH_P_IP) || ip.v4.protocol != PROTOCOL_UDP)
		return 0;
	if (ip.v4.version_length != IPV4_NO_OPTIONS || (be16(ip.v4.fragment) & IPV4_FRAGMENT_MASK))
		return 0;
	return ETH_HLEN + IPV4_SIZE;
}

// Returns where the BTH starts, or 0 if the frame is not RoCEv2.
INLINE __u32 find_bth(struct __sk_buff *skb)
{
	struct udp udp;
	__u32 offset = find_udp(skb);
	if (!offset || load_bytes(skb, offset, &udp, sizeof udp))
		return 0;
	if (udp.destination != be16(ROCE_PORT))
		return 0;
	return offset + sizeof udp;
}

// Returns 1 the first time that it is called with a pair.
INLINE int is_new(struct pair *pair)
{
	__u8 present = 1;
	if (map_lookup(&seen, pair))
		return 0;
	return map_update(&seen, pair, &present, BPF_NOEXIST) == 0;
}

// Performance MADs come to QP 0 too, so that the kernel does not refuse them.
INLINE void hand_over_mad(struct __sk_buff *skb, __u32 bth_offset, struct tally *count)
{
	__u8 class = 0; // as it stays if the frame is short
	load_bytes(skb, bth_offset + sizeof(struct bth) + DETH_SIZE + MAD_CLASS_OFFSET, &class, sizeof class);
	if (class == PERFORMANCE_CLASS) {
		if (!hand_over(&general, skb, 0))
			count->general_overrun++;
		return;
	}
	if (!hand_over(&smps, skb, 0))
		count->smp_overrun++;
}

INLINE void inspect(struct __sk_buff *skb)
{
	__u32 offset = find_bth(skb);
	if (!offset)
		return;
	struct tally *count = entry(&tally, 0);
	if (!count)
		return;
	// Four bytes follow every BTH: a datagram's Q_Key, or at least the ICRC.
	struct {
		struct bth bth;
		__be32 qkey;
	} headers;
	if (load_bytes(skb, offset, &headers, sizeof headers)) {
		count->malformed++;
		return;
	}

	struct pair pair = {.qp = be32(headers.bth.qp) & QP_MASK, .qkey = be32(headers.qkey)};
	if (pair.qp == 0) {
		hand_over_mad(skb, offset, count);
		return;
	}
	if ((be16(headers.bth.pkey) & PARTITION) != PARTITION) { // rxe knows only the default partition
		report_bad_key(skb, BAD_PKEY, &count->pkey_quiet_until);
		return;
	}
	if (headers.bth.opcode >> 5 != UNRELIABLE_DATAGRAM)
		return;
	if (pair.qp == 1) {
		if (pair.qkey != GENERAL_QKEY)
			report_bad_key(skb, BAD_QKEY, &count->qkey_quiet_until);
		return;
	}
	if (is_new(&pair))
		hand_over(&bad_keys, skb, NEW_QKEY);
}

SEC("tc") int tap(struct __sk_buff *skb)
{
	inspect(skb);
	return TC_ACT_UNSPEC;
}
