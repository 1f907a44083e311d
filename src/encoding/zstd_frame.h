/*
 * zstd_frame.h
 *		Compress and decompress one frame with zstd.  Both take interrupts.
 */
#ifndef CS_ZSTD_FRAME_H
#define CS_ZSTD_FRAME_H

/* The room that compressing so many bytes needs. */
extern Size cs_zstd_bound(Size nbytes);

/* Returns the stored length.  A cold frame is smaller, and takes several times as long. */
extern Size cs_zstd_compress(const char *bytes, Size nbytes, bool is_cold, char *stored);

/* False unless exactly nbytes come out. */
extern bool cs_zstd_decompress(const char *stored, Size stored_nbytes, char *bytes, Size nbytes);

#endif
