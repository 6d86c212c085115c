from pydantic import Field

from topicmill.settings.models import MAX_TOPICS, ModelSettings


class HdpSettings(ModelSettings):
    """the hierarchical Dirichlet process, which finds the number of topics"""

    topics: int | None = Field(
        None, ge=1, le=MAX_TOPICS, description="the most topics to find (default: up to 160)"
    )

    def n_topics(self, n_documents: int) -> int:
        return self.topics or min(max(round(1.5 * n_documents**0.5), 8), 160)

    def held_out(self, n_documents: int, n_test: int, n_validation: int) -> tuple[int, int]:
        """Merges are judged on validation documents, so it needs more of them."""
        return n_test, max(n_validation, min(n_documents // 10, 3000))
