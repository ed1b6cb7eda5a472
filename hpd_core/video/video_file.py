"""A video file, read with PyAV: one frame per stored picture, with the container's own times."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from hpd_core.errors import InputError
from hpd_core.video.decoding import Decoded, decode_in_order, decode_packet, packets_before_key_frame
from hpd_core.video.display import Display
from hpd_core.video.footage import Footage, Frame, spread_indices

# Without these lists FFmpeg follows playlists to other files and addresses, and plays text files as video.
LOCAL_VIDEO_ONLY = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,asf,mpeg,mpegts,mpegvideo,flv,ogg,h264,hevc",
}
STRICT_DECODING = {"err_detect": "explode"}


class _Census(NamedTuple):
    pictures: int
    key_pictures: int
    seconds: float


class VideoFile(Footage):
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (container, stream):
            first = next((frame for packet in container.demux(stream) for frame in decode_packet(packet) or []), None)
            if first is None:
                raise InputError(f"{path}: holds no picture that can be decoded. Copy or export the video again.")
            self._display = Display.of(stream, first)
            height, width = self._display.picture(first, colour=False).shape
            self.size = (width, height)
            self._period = 1 / float(stream.guessed_rate) if stream.guessed_rate else np.nan
            self._stated_seconds = _stated_seconds(container, stream)
            self._strict = stream.codec_context.name == "mjpeg" and self._decodes_strictly()

    def _decodes_strictly(self) -> bool:
        """Only strict decoding notices a garbled JPEG, but it rejects every picture of some cameras."""
        with self._open() as (container, stream):
            stream.codec_context.options = {**STRICT_DECODING}
            return bool(decode_packet(next(container.demux(stream))))

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            with av.open(str(self.path.absolute()), options=LOCAL_VIDEO_ONLY) as container:
                if not container.streams.video:
                    raise InputError(f"{self.path}: has no video stream. Give the file that holds the pictures.")
                yield container, container.streams.video[0]
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path}: cannot be read as a video ({error.strerror}). "
                "Check that it plays, and copy or export it again if not."
            ) from error

    @cached_property
    def _census(self) -> _Census:
        """Headers are often wrong or silent, and counting packets needs no decoding."""
        pictures = keys = 0
        first, last = np.inf, -np.inf
        with self._open() as (container, stream):
            for packet in container.demux(stream):
                keys += packet.is_keyframe
                if packet.size and not packet.is_discard:
                    pictures += 1
                    if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                        first, last = min(first, stamp), max(last, stamp)
            span = (last - first) * float(stream.time_base or 0) if last >= first else (pictures - 1) * self._period
        return _Census(pictures, keys, span + self._period)

    @property
    def expected_frames(self) -> int:
        return self._census.pictures

    @property
    def duration(self) -> float:
        return self._census.seconds

    @property
    def missing_seconds(self) -> float:
        missing = self._stated_seconds - self.duration
        return missing if missing > 2.5 * self._period else 0

    def _decoded(self, skipped: int = 0) -> Iterator[Decoded]:
        with self._open() as (container, stream):
            if self._strict:
                stream.codec_context.options = {**STRICT_DECODING}
            yield from decode_in_order(container, stream, skipped)

    def frames_after(self, count: int, last_time: float, colour: bool = False) -> Iterator[Frame]:
        """Hours of video are passed over without decoding, provided that the frame at `last_time` is found again."""
        origin = next(self._decoded())[0] if count else None
        if origin is not None:
            with self._open() as (container, stream):
                skipped = packets_before_key_frame(container, stream, origin + last_time)
            if skipped:
                timed = self._timed(self._decoded(skipped), origin)
                time, frame = next(((time, frame) for time, frame in timed if time >= last_time), (None, None))
                if time == last_time and frame is not None:
                    return (
                        Frame(time, None if frame is None else self._to_8_bits(self._checked_picture(frame, colour)))
                        for time, frame in timed
                    )
        return super().frames_after(count, last_time, colour)

    def _stored_frames(self, colour: bool, only: Container[int] | None) -> Iterator[Frame]:
        for index, (time, frame) in enumerate(self._timed(self._decoded())):
            if only is None or index in only:
                yield Frame(time, None if frame is None else self._checked_picture(frame, colour))

    def _timed(
        self, decoded: Iterator[Decoded], origin: float | None = None
    ) -> Iterator[tuple[float, av.VideoFrame | None]]:
        """Seconds from `origin`, which is the first frame's time unless it is given."""
        time = 0.0
        for index, (stamp, frame) in enumerate(decoded):
            if stamp is None:
                time += self._period if index else 0
            else:
                origin = stamp - time if origin is None else origin
                if stamp - origin < time:
                    raise InputError(
                        f"{self.path}: its clock runs backwards after {time:.1f} s, as when files are joined byte by "
                        "byte. Give the pieces as separate recordings, or join them with a video tool."
                    )
                time = stamp - origin
            yield time, frame

    def _stored_sample(self, count: int, colour: bool) -> Iterator[np.ndarray]:
        total, keys, _ = self._census
        if keys < count / 2:
            wanted = set(spread_indices(total, count))
            for index, (_, frame) in enumerate(self._decoded()):
                if index in wanted and frame is not None:
                    yield self._checked_picture(frame, colour)
            return
        wanted = set(spread_indices(keys, count))
        with self._open() as (container, stream):
            for index, packet in enumerate(packet for packet in container.demux(stream) if packet.is_keyframe):
                if index in wanted:
                    frames = (decode_packet(packet) or []) + (decode_packet(None, stream) or [])
                    stream.codec_context.flush_buffers()
                    yield from (self._checked_picture(frame, colour) for frame in frames[:1] if not frame.is_corrupt)

    def _checked_picture(self, frame: av.VideoFrame, colour: bool) -> np.ndarray:
        picture = self._display.picture(frame, colour)
        if picture.shape[1::-1] != self.size:
            raise InputError(f"{self.path}: the picture size changes midway. Split the video where it does.")
        return picture


def _stated_seconds(container: InputContainer, stream: VideoStream) -> float:
    """How long the header says that the pictures last; NaN if it does not say."""
    tick = float(stream.time_base or 0)
    if container.format.name == "avi":
        return stream.frames * tick
    if container.format.name == "asf" and len(container.streams) > 1:
        return np.nan  # it states one length for sound and pictures
    if stream.duration:
        return stream.duration * tick
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base - (stream.start_time or 0) * tick
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
        return float(np.dot([float(part) for part in clock.groups()], [3600, 60, 1])) - (stream.start_time or 0) * tick
    return np.nan
