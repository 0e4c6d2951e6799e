"""What a DAG needs from the package, and a way to try one. Imports no Airflow."""
