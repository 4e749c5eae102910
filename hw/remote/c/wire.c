#define _GNU_SOURCE

#include "wire.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum { HELLO = 1, OFFER = 2, UP = 3, DOWN = 4, PACKET = 5 };

/* Places in a frame without a GRH. */
enum {
	NEXT_HEADER_AT = 1,
	DLID_AT = 2,
	WORDS_AT = 4,
	SLID_AT = 6,
	OPCODE_AT = 8,
	PKEY_AT = 10,
	CONGESTION_AT = 12,
	DEST_QP_AT = 13,
	QKEY_AT = 20,
	SOURCE_QP_AT = 25,
	PAYLOAD_AT = 28,
};

enum { ICRC_SIZE = 4, VCRC_SIZE = 2, MAD_SIZE = 256, NEXT_IS_BTH = 2, UD_SEND = 0x64, MANAGEMENT_VL = 15 };

static uint32_t get(const uint8_t *at, int size)
{
	uint32_t value = 0;

	for (int i = 0; i < size; i++)
		value = value << 8 | at[i];
	return value;
}

static void put(uint8_t *at, int size, uint32_t value)
{
	for (int i = size - 1; i >= 0; i--) {
		at[i] = (uint8_t)value;
		value >>= 8;
	}
}

/* A message that does not go out whole ends the connection, which wire_read then notices. */
static void send_message(struct wire *wire, uint8_t type, const void *body, size_t length)
{
	uint8_t message[3 + MAX_FRAME];

	if (wire->fd < 0)
		return;
	put(message, 2, (uint32_t)length + 1);
	message[2] = type;
	memcpy(message + 3, body, length);
	if (send(wire->fd, message, 3 + length, MSG_NOSIGNAL) != (ssize_t)(3 + length))
		shutdown(wire->fd, SHUT_RDWR);
}

static void send_offer(struct wire *wire)
{
	uint8_t body[8];

	wire->serial++;
	put(body, 4, wire->serial);
	memcpy(body + 4, wire->offer, sizeof(wire->offer));
	send_message(wire, OFFER, body, sizeof(body));
}

void wire_offer(struct wire *wire, uint8_t phys, uint8_t widths, uint16_t speeds)
{
	wire->offer[0] = phys;
	wire->offer[1] = widths;
	put(wire->offer + 2, 2, speeds);
	send_offer(wire);
}

bool wire_offers(const struct wire *wire, uint8_t phys, uint8_t widths, uint16_t speeds)
{
	return wire->offer[0] == phys && wire->offer[1] == widths && get(wire->offer + 2, 2) == speeds;
}

void wire_send(struct wire *wire, const uint8_t *frame, size_t length)
{
	send_message(wire, PACKET, frame, length);
}

void wire_dial(struct wire *wire)
{
	static const char hello[12] = "smad-cable\0\1";
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval patience = { .tv_sec = 5 };
	int fd;

	if (!wire->path || wire->fd >= 0)
		return;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", wire->path);
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		close(fd);
		return;
	}
	wire->fd = fd;
	wire->used = 0;
	send_message(wire, HELLO, hello, sizeof(hello));
	send_offer(wire);
}

static void take_message(struct wire *wire, uint8_t port, const uint8_t *message, size_t length)
{
	const uint8_t *body = message + 1;
	bool is_current = length > 8 && get(body, 4) == wire->serial;

	if (length > PAYLOAD_AT && length <= MAX_FRAME && message[0] == PACKET)
		on_frame(port, body, length - 1);
	else if (is_current && message[0] == UP)
		on_link_up(port, body[5], (uint16_t)get(body + 6, 2));
	else if (is_current && message[0] == DOWN)
		on_link_down(port);
}

void wire_read(struct wire *wire, uint8_t port)
{
	ssize_t got = recv(wire->fd, wire->input + wire->used, sizeof(wire->input) - wire->used, MSG_DONTWAIT);
	size_t start = 0;

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (got <= 0) {
		close(wire->fd);
		wire->fd = -1;
		on_link_down(port);
		return;
	}
	wire->used += (size_t)got;
	while (wire->used - start >= 2) {
		size_t length = get(wire->input + start, 2);

		if (wire->used - start - 2 < length)
			break;
		take_message(wire, port, wire->input + start + 2, length);
		start += 2 + length;
	}
	wire->used -= start;
	memmove(wire->input, wire->input + start, wire->used);
}

bool frame_is_smp(const uint8_t *frame)
{
	return frame[0] >> 4 == MANAGEMENT_VL;
}

uint16_t frame_dlid(const uint8_t *frame)
{
	return (uint16_t)get(frame + DLID_AT, 2);
}

size_t frame_to_mad(const uint8_t *frame, size_t length, struct smad_packet *packet, const uint8_t **mad)
{
	if (length != PAYLOAD_AT + MAD_SIZE + ICRC_SIZE + VCRC_SIZE || (frame[NEXT_HEADER_AT] & 3) != NEXT_IS_BTH)
		return 0;
	if (frame[OPCODE_AT] != UD_SEND || get(frame + DEST_QP_AT, 3) != (frame_is_smp(frame) ? 0u : 1u))
		return 0;
	packet->slid = get(frame + SLID_AT, 2);
	packet->dlid = frame_dlid(frame);
	packet->sl = frame[NEXT_HEADER_AT] >> 4;
	packet->p_key = (uint16_t)get(frame + PKEY_AT, 2);
	packet->qp = get(frame + SOURCE_QP_AT, 3);
	packet->q_key = get(frame + QKEY_AT, 4);
	*mad = frame + PAYLOAD_AT;
	return MAD_SIZE;
}

/* The CRC-32 of a frame, with ones in the fields that may change on its way. */
static uint32_t invariant_crc(const uint8_t *frame, size_t length)
{
	uint32_t crc = 0xffffffff;

	for (size_t i = 0; i < length; i++) {
		uint8_t byte = frame[i];

		if (i == 0)
			byte |= 0xf0;
		if (i == CONGESTION_AT)
			byte = 0xff;
		crc ^= byte;
		for (int bit = 0; bit < 8; bit++)
			crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
	}
	return ~crc;
}

size_t mad_to_frame(uint8_t *frame, const struct smad_packet *packet, const uint8_t *mad, size_t length)
{
	bool is_smp = (mad[1] & 0x7f) == 1; /* class 0x01 or 0x81 */
	size_t end = PAYLOAD_AT + length;
	uint32_t crc;

	memset(frame, 0, end + ICRC_SIZE + VCRC_SIZE);
	frame[NEXT_HEADER_AT] = (uint8_t)(packet->sl << 4 | NEXT_IS_BTH);
	put(frame + DLID_AT, 2, packet->dlid);
	put(frame + WORDS_AT, 2, (uint32_t)(end + ICRC_SIZE) / 4);
	put(frame + SLID_AT, 2, packet->slid);
	frame[OPCODE_AT] = UD_SEND;
	put(frame + PKEY_AT, 2, packet->p_key);
	if (is_smp) {
		frame[0] = MANAGEMENT_VL << 4;
	} else {
		put(frame + DEST_QP_AT, 3, packet->qp);
		put(frame + QKEY_AT, 4, packet->q_key);
		put(frame + SOURCE_QP_AT, 3, 1);
	}
	memcpy(frame + PAYLOAD_AT, mad, length);
	crc = invariant_crc(frame, end);
	for (int i = 0; i < ICRC_SIZE; i++)
		frame[end + (size_t)i] = (uint8_t)(crc >> 8 * i);
	return end + ICRC_SIZE + VCRC_SIZE;
}
