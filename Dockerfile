FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home swaygraph && install -d -o swaygraph /data
USER swaygraph
WORKDIR /data
ENV SWAYGRAPH_STORE=/data/store NUMBA_CACHE_DIR=/data/kernels
ENTRYPOINT ["swaygraph"]
CMD ["run"]
