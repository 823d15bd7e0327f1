# Debian's `postgresql` and `redis-server` would also start servers on the usual ports.
from_apt mariadb-server-core mariadb-client-core
from_conda services/postgres postgresql=18.6
from_conda services/redis redis-server=8.8.0
from_conda services/valkey valkey-server=9.1.0
from_conda services/mongodb mongodb=8.0.23
from_conda services/mysql mysql-server=9.6.0
python3 -m venv "$tools/services/py"
"$tools/services/py/bin/pip" install -q pymongo==4.20.3
