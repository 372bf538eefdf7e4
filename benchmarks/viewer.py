"""A viewer without a browser: it speaks Streamlit's protocol over a real WebSocket."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

_PATIENCE_SECONDS = 900


class Viewer:
    """Like a browser, it shows each element as it arrives, and polls each fragment on a timer of its own."""

    def __init__(self, socket: Any) -> None:
        self._socket = socket
        self._page, self._query = "", ""
        self._elements: dict[tuple[int, ...], Any] = {}  # by their place on the page
        self._timers: dict[str, asyncio.Task[None]] = {}
        self._is_drawn = False
        self._changed = asyncio.Event()
        self._listener = asyncio.create_task(self._listen())

    async def visit(self, page: str, query: dict[str, str] | None = None) -> None:
        self._page, self._query = page, urlencode(query or {})
        await self._rerun()

    async def click(self, key: str) -> None:
        await self._rerun(self.button(key).id)

    def button(self, key: str) -> Any:
        return next((button for button in self.of_type("button") if button.id.endswith(f"-{key}")), None)

    def of_type(self, kind: str) -> list[Any]:
        return [getattr(element, kind) for _, element in sorted(self._elements.items()) if element.HasField(kind)]

    def is_settled(self) -> bool:
        """Whether the page is drawn to its end and waits for no job."""
        return self._is_drawn and not self._timers

    async def until(self, holds: Callable[[], object]) -> None:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not self._listener.done():
                if holds():
                    return
                self._changed.clear()
                await self._changed.wait()
        raise self._listener.exception() or ConnectionError("the server closed the connection")

    def close(self) -> None:
        self._stop_timers()
        self._listener.cancel()

    async def _rerun(self, clicked: str | None = None) -> None:
        self._clear()
        request = self._request()
        if clicked:
            request.rerun_script.widget_states.widgets.add(id=clicked, trigger_value=True)
        await self._socket.send(request.SerializeToString())

    async def _poll(self, fragment: str, interval: float) -> None:
        while True:
            await asyncio.sleep(interval)
            request = self._request()
            request.rerun_script.fragment_id, request.rerun_script.is_auto_rerun = fragment, True
            await self._socket.send(request.SerializeToString())

    def _request(self) -> BackMsg:
        request = BackMsg()
        request.rerun_script.page_name, request.rerun_script.query_string = self._page, self._query
        return request

    async def _listen(self) -> None:
        try:
            async for data in self._socket:
                self._take(ForwardMsg.FromString(data))
        finally:
            self._changed.set()

    def _take(self, message: ForwardMsg) -> None:
        kind = message.WhichOneof("type")
        if kind == "new_session" and not message.metadata.run.fragment_ids:
            self._clear()
        elif kind == "auto_rerun" and (fragment := message.auto_rerun.fragment_id) not in self._timers:
            self._timers[fragment] = asyncio.create_task(self._poll(fragment, message.auto_rerun.interval))
        elif kind == "page_info_changed":
            self._query = message.page_info_changed.query_string
        elif kind == "delta" and message.delta.HasField("new_element"):
            element = self._elements[tuple(message.metadata.delta_path)] = _checked(message.delta.new_element)
            if element.HasField("metric"):
                self._changed.set()
        elif kind == "script_finished" and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
            self._is_drawn = True
            self._changed.set()

    def _clear(self) -> None:
        self._stop_timers()
        self._elements, self._is_drawn = {}, False

    def _stop_timers(self) -> None:
        while self._timers:
            self._timers.popitem()[1].cancel()


@asynccontextmanager
async def viewer_at(port: int) -> AsyncIterator[Viewer]:
    address = f"ws://127.0.0.1:{port}/_stcore/stream"
    async with connect(address, max_size=None, ping_interval=None, open_timeout=120, proxy=None) as socket:
        viewer = Viewer(socket)
        try:
            yield viewer
        finally:
            viewer.close()


def _checked(element: Any) -> Any:
    if element.HasField("exception") or (element.HasField("alert") and element.alert.format == element.alert.ERROR):
        raise RuntimeError(f"the page shows an error: {element}")
    return element
