from tonewire_worker.cli.training_options import check_model_output

__all__ = ["check_model_output"]
