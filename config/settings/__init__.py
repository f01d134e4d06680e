"""All that varies comes from the environment: see docs/settings.md."""

from config.settings.base import *  # noqa: F403
from config.settings.memory import *  # noqa: F403
from config.settings.operations import *  # noqa: F403
from config.settings.security import *  # noqa: F403
from config.settings.workers import *  # noqa: F403
