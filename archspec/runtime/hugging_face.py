"""Files of a model repository on Hugging Face, through its client and its cache."""

import re
from pathlib import Path
from typing import NamedTuple, Self

from archspec.errors import ArchspecError

_NAME = re.compile(r"(?P<name>[\w.-]+/[\w.-]+)(?:/(?P<file>[^@]+)|/)?(?:@(?P<revision>.+))?")
_EXAMPLE = "write hf:OWNER/REPO, as in hf:timm/resnet18.a1_in1k"


class HubRepository(NamedTuple):
    name: str
    file: str | None  # where the user named one
    revision: str | None

    @classmethod
    def named(cls, text: str) -> Self:
        found = _NAME.fullmatch(text)
        if not found:
            raise ArchspecError(f"hf:{text} does not name a repository", _EXAMPLE)
        return cls(**found.groupdict())

    def fetch(self, file: str) -> Path | None:
        """The file's place in the cache, or None if the repository has no such file."""
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        try:
            return Path(hf_hub_download(self.name, file, revision=self.revision))
        except errors.LocalEntryNotFoundError:
            if try_to_load_from_cache(self.name, file, revision=self.revision):
                return None  # the cache remembers that there is none
            message = f"cannot get {self.name}/{file} from Hugging Face, and it is not in the cache"
            hint = "check the name and the connection, or give a folder that holds its files"
        except errors.EntryNotFoundError:
            return None
        except errors.RevisionNotFoundError:
            message = f"{self.name} on Hugging Face has no revision {self.revision}"
            hint = "put a branch, a tag or a commit after the @"
        except errors.RepositoryNotFoundError:
            message = f"Hugging Face has no repository {self.name} that you may read"
            hint = "check the name; for a private or gated one, log in with: hf auth login"
        except errors.HFValidationError:
            message, hint = f"hf:{self.name} does not name a repository", _EXAMPLE
        except Exception as error:  # the client lets its HTTP library's errors through
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            message = f"could not download {file} of {self.name}: {cause}"
            hint = "try again, or give a folder that holds its files"
        raise ArchspecError(message, hint)
