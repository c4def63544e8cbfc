"""The names by which Python code reaches outside its process. Each covers the names beneath it."""

VENDOR = "a vendor's SDK"
NETWORK = "the network"
FILES = "files"
PROGRAMS = "other programs"

_NAMES = {
    VENDOR: """
        openai anthropic cohere mistralai groq ollama litellm together replicate vertexai
        google.genai google.generativeai google.cloud googleapiclient azure boto3 botocore
        pydantic_ai langchain langchain_core langchain_community langchain_openai
        langchain_anthropic langgraph llama_index llama_cpp huggingface_hub transformers mcp
        stripe twilio slack_sdk sendgrid
    """,
    NETWORK: """
        socket ssl socketserver http.client http.server urllib.request ftplib smtplib imaplib
        poplib xmlrpc asyncio.open_connection asyncio.start_server requests httpx aiohttp urllib3
        websockets websocket grpc paramiko redis pymongo psycopg psycopg2 asyncpg pymysql
        sqlalchemy kafka confluent_kafka pika zmq paho
    """,
    FILES: """
        builtins.open io.open io.FileIO codecs.open gzip.open bz2.open lzma.open tarfile.open
        zipfile.ZipFile shutil tempfile glob fileinput shelve dbm sqlite3 mmap aiofiles
        importlib.resources pkgutil.get_data dotenv
        os.open os.fdopen os.read os.write os.remove os.unlink os.rename os.replace os.mkdir
        os.makedirs os.rmdir os.listdir os.scandir os.walk os.stat os.chmod os.access
        os.path.exists os.path.isfile os.path.isdir os.path.getsize os.path.getmtime
        pandas.read_csv pandas.read_json pandas.read_excel pandas.read_parquet pandas.read_sql
        numpy.load numpy.loadtxt numpy.save numpy.savetxt
    """,
    PROGRAMS: "subprocess os.system os.popen asyncio.create_subprocess_exec "
    "asyncio.create_subprocess_shell",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}

ONLY_OF_PATHS = frozenset({
    "read_text", "read_bytes", "write_text", "write_bytes", "iterdir", "rglob", "mkdir", "rmdir",
    "is_file", "is_dir",
})  # fmt: skip
"""Methods that touch files whatever they are called on."""
ALSO_OF_PATHS = frozenset({"open", "exists", "glob", "stat", "touch", "unlink", "rename", "chmod"})
"""Methods that touch files if they are called on a path."""


def reached_by(dotted: str) -> str | None:
    parts = dotted.split(".")
    prefixes = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return next((_KINDS[prefix] for prefix in prefixes if prefix in _KINDS), None)
