//go:build ignore

// Shows the daemon the RoCEv2 packets that rxe is about to drop. It changes and
// keeps back nothing.
#include "../internal/tc/tc.h"

#define PACKET_OTHERHOST 3
#define IPV4_SIZE 20
#define IPV6_SIZE 40
#define PROTOCOL_UDP 17
#define ROCE_PORT 4791
#define UNRELIABLE_DATAGRAM 3 // the top three bits of an opcode
#define GENERAL_QKEY 0x80010000

// The tags of records, as in keys.go.
enum { BAD_PKEY, BAD_QKEY, NEW_QKEY };

struct tally {
	__u64 malformed, overrun;
	__u64 pkey_quiet_until, qkey_quiet_until;
};
MAP(tally, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct tally, 1, 0);

// Only the kernel knows the Q_Keys of QPs above 1. So the daemon is shown the
// first datagram with each pair, and sees whether the kernel counts a violation.
struct pair {
	__u32 qp, qkey;
};
MAP(seen, BPF_MAP_TYPE_LRU_HASH, struct pair, __u8, 4096, 0);

// Returns where the UDP header starts, or 0. RoCEv2 has no IP options,
// extension headers or fragments.
INLINE __u32 find_udp(struct __sk_buff *skb)
{
	__u8 ip[10];
	if (skb->vlan_present || skb->pkt_type == PACKET_OTHERHOST || load_bytes(skb, ETH_HLEN, ip, sizeof ip))
		return 0;
	if (skb->protocol == be16(ETH_P_IPV6) && ip[6] == PROTOCOL_UDP)
		return ETH_HLEN + IPV6_SIZE;
	if (skb->protocol == be16(ETH_P_IP) && ip[0] == 0x45 && !((ip[6] & 0x3f) | ip[7]) && ip[9] == PROTOCOL_UDP)
		return ETH_HLEN + IPV4_SIZE;
	return 0;
}

INLINE void inspect(struct __sk_buff *skb)
{
	struct {
		__be16 source, destination, length, checksum;
	} udp;
	struct bth bth;
	__be32 qkey;
	__u32 offset = find_udp(skb);
	if (!offset || load_bytes(skb, offset, &udp, sizeof udp) || udp.destination != be16(ROCE_PORT))
		return;
	struct tally *t = at(&tally, 0);
	if (!t)
		return;
	// Something follows every BTH, if only the ICRC.
	offset += sizeof udp;
	if (load_bytes(skb, offset, &bth, sizeof bth) || load_bytes(skb, offset + sizeof bth, &qkey, sizeof qkey)) {
		t->malformed++;
		return;
	}

	struct pair pair = {be32(bth.qp) & 0xffffff, be32(qkey)};
	int has_qkey = bth.opcode >> 5 == UNRELIABLE_DATAGRAM;
	__u8 yes = 1;
	if (pair.qp == 0) {
		if (!hand_over(&smps, skb, 0))
			t->overrun++;
	} else if ((be16(bth.pkey) & PARTITION) != PARTITION) { // rxe knows only the default partition
		report_bad_key(skb, BAD_PKEY, &t->pkey_quiet_until);
	} else if (has_qkey && pair.qp == 1) {
		if (pair.qkey != GENERAL_QKEY)
			report_bad_key(skb, BAD_QKEY, &t->qkey_quiet_until);
	} else if (has_qkey && !map_lookup(&seen, &pair) && !map_update(&seen, &pair, &yes, BPF_NOEXIST)) {
		hand_over(&bad_keys, skb, NEW_QKEY);
	}
}

SEC("tc") int tap(struct __sk_buff *skb)
{
	inspect(skb);
	return TC_ACT_UNSPEC;
}
