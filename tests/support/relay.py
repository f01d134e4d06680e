"""A mail server for Headrace's own notifications, which takes all that it is given."""

from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.programs import free_port


class _Messages(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def running_relay():
    controller = Controller(messages := _Messages(), "127.0.0.1", port := free_port(), server_hostname="relay.test")
    controller.start()
    try:
        yield f"smtp+plain://127.0.0.1:{port}", messages
    finally:
        controller.stop()


def text_of(message, kind="plain"):
    return message.get_body([kind]).get_content()
