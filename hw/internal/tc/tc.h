// What the tc programs share. It needs the kernel's headers and no others.
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>

#define SEC(name) __attribute__((section(name), used))
#define INLINE static inline __attribute__((always_inline))

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define be16(x) __builtin_bswap16(x)
#define be32(x) __builtin_bswap32(x)
#else
#define be16(x) (x)
#define be32(x) (x)
#endif

// A loader reads a map's properties from the types of these members.
#define MAP(name, kind, key_type, value_type, entries, flags) \
	struct {                                              \
		int (*type)[kind];                            \
		int (*max_entries)[entries];                  \
		int (*map_flags)[flags];                      \
		key_type *key;                                \
		value_type *value;                            \
	} name SEC(".maps")
#define RING(name, bytes)                          \
	struct {                                   \
		int (*type)[BPF_MAP_TYPE_RINGBUF]; \
		int (*max_entries)[bytes];         \
	} name SEC(".maps")

static void *(*const map_lookup)(void *map, const void *key) = (void *)BPF_FUNC_map_lookup_elem;
static long (*const map_update)(void *map, const void *key, const void *value, __u64 flags) = (void *)BPF_FUNC_map_update_elem;
static __u64 (*const ktime_get_ns)(void) = (void *)BPF_FUNC_ktime_get_ns;
static long (*const load_bytes)(const void *skb, __u32 offset, void *to, __u32 length) = (void *)BPF_FUNC_skb_load_bytes;
static long (*const redirect)(__u32 ifindex, __u64 flags) = (void *)BPF_FUNC_redirect;
static long (*const clone_redirect)(void *skb, __u32 ifindex, __u64 flags) = (void *)BPF_FUNC_clone_redirect;
static void *(*const ringbuf_reserve)(void *ring, __u64 size, __u64 flags) = (void *)BPF_FUNC_ringbuf_reserve;
static void (*const ringbuf_submit)(void *record, __u64 flags) = (void *)BPF_FUNC_ringbuf_submit;

// Returns the entry of a map with 32-bit keys, or null.
INLINE void *entry(void *map, __u32 key)
{
	return map_lookup(map, &key);
}

// The base transport header.
struct bth {
	__u8 opcode, flags;
	__be16 pkey;
	__be32 qp;
	__be32 psn;
};

#define QP_MASK 0xffffff
#define GENERAL_QKEY 0x80010000 // of QP 1
#define FULL_MEMBER 0x8000      // the parts of a P_Key
#define PARTITION 0x7fff

#define BAD_KEY_INTERVAL_NS (100 * 1000 * 1000)

// MADs for QP 1 and bad keys have rings of their own, so that they cannot crowd out SMPs.
RING(smps, 1 << 18);
RING(general, 1 << 16);
RING(bad_keys, 1 << 16);

// What the rings hold; ring.go reads it. The longest frame with a MAD fits.
struct record {
	__u32 tag, length;
	__u8 frame[352];
};

// Copies the start of a frame to a ring. Returns 0 if the ring is full.
INLINE int hand_over(void *ring, struct __sk_buff *skb, __u32 tag)
{
	struct record *r = ringbuf_reserve(ring, sizeof *r, 0);
	if (!r)
		return 0;
	// Linux 6.1's verifier sees that the length is not 0 only if it is a sum.
	__u64 last = skb->len - 1;
	if (last >= sizeof r->frame)
		last = sizeof r->frame - 1;
	asm volatile("" : "+r"(last));
	r->length = last + 1;
	if (load_bytes(skb, 0, r->frame, last + 1))
		r->length = 0;
	r->tag = tag;
	ringbuf_submit(r, 0);
	return 1;
}

// Reports a bad key, unless it is too soon after the last that used *quiet_until.
INLINE void report_bad_key(struct __sk_buff *skb, __u32 tag, __u64 *quiet_until)
{
	__u64 now = ktime_get_ns();
	if (now < *quiet_until)
		return;
	*quiet_until = now + BAD_KEY_INTERVAL_NS;
	hand_over(&bad_keys, skb, tag);
}
