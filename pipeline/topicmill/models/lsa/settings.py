from topicmill.settings.models import ModelSettings


class LsaSettings(ModelSettings):
    """latent semantic analysis: the truncated SVD of tf-idf weights"""

    eta: None = None

    def held_out(self, n_documents: int, n_test: int, n_validation: int) -> tuple[int, int]:
        return 0, 0  # it has no held-out score
