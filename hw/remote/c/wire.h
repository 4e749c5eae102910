/*
 * What stands in for silicon in the example switch: cables to smad's test bench,
 * in the protocol of docs/cables.md. A real switch has its SDK in this place.
 */
#ifndef WIRE_H
#define WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "smad_remote.h"

enum { MAX_FRAME = 4352 };

struct wire {
	const char *path; /* of the bench's socket, or NULL */
	int fd;           /* -1 while there is no connection */
	uint32_t serial;  /* of the last offer */
	uint8_t offer[4];
	uint8_t input[2 * MAX_FRAME];
	size_t used;
};

/* The switch provides these. A frame runs from the LRH to the VCRC. */
void on_link_up(uint8_t port, uint8_t width, uint16_t speed);
void on_link_down(uint8_t port);
void on_frame(uint8_t port, const uint8_t *frame, size_t length);

/* Connects, if the wire has a path and the bench is there. */
void wire_dial(struct wire *wire);

/* Reads what has arrived at a port, and calls the functions above. */
void wire_read(struct wire *wire, uint8_t port);

/* Drops the link, and says what the port will train to. */
void wire_offer(struct wire *wire, uint8_t phys, uint8_t widths, uint16_t speeds);

/* Reports whether the last offer, which stands when the bench drops the link, was this one. */
bool wire_offers(const struct wire *wire, uint8_t phys, uint8_t widths, uint16_t speeds);

void wire_send(struct wire *wire, const uint8_t *frame, size_t length);

/* What a switch reads of a frame. */
bool frame_is_smp(const uint8_t *frame);
uint16_t frame_dlid(const uint8_t *frame);

/* Returns the length of the MAD in a frame, and fills in its addressing, or returns 0. */
size_t frame_to_mad(const uint8_t *frame, size_t length, struct smad_packet *packet, const uint8_t **mad);

/* Writes the frame of a MAD, and returns its length. */
size_t mad_to_frame(uint8_t *frame, const struct smad_packet *packet, const uint8_t *mad, size_t length);

#endif
