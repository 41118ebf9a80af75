<?xml version="1.0" encoding="UTF-8"?>
<!-- For the server and its clients. The launcher sets the properties scratch and zookeeper.port. -->
<configuration>
  <!-- Loopback only, and no web pages -->
  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPort</name><value>${zookeeper.port}</value></property>
  <property><name>hbase.master.hostname</name><value>localhost</value></property>
  <property><name>hbase.master.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.port</name><value>0</value></property>
  <property><name>hbase.master.info.port</name><value>-1</value></property>
  <property><name>hbase.unsafe.regionserver.hostname</name><value>localhost</value></property>
  <property><name>hbase.regionserver.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.port</name><value>0</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>
  <!-- Every file is in the scratch folder -->
  <property><name>hbase.tmp.dir</name><value>${scratch}/tmp</value></property>
  <property><name>hbase.rootdir</name><value>file://${scratch}/data</value></property>
  <property><name>hadoop.tmp.dir</name><value>${scratch}/hadoop</value></property>
  <property><name>mapreduce.jobtracker.staging.root.dir</name><value>${scratch}/staging</value></property>
  <property><name>fs.file.impl</name><value>server.ForklessFileSystem</value></property>
  <property><name>hbase.unsafe.stream.capability.enforce</name><value>false</value></property>
  <property><name>hbase.wal.provider</name><value>filesystem</value></property>
  <!-- One region server, which need not wait for others -->
  <property><name>hbase.master.wait.on.regionservers.mintostart</name><value>1</value></property>
  <property><name>hbase.master.wait.on.regionservers.maxtostart</name><value>1</value></property>
  <property><name>hbase.procedure.remote.dispatcher.delay.msec</name><value>5</value></property>
  <property><name>zookeeper.session.timeout</name><value>600000</value></property>
  <!-- Bulk writes are not held up -->
  <property><name>hbase.client.write.buffer</name><value>8388608</value></property>
  <property><name>hbase.hregion.memstore.flush.size</name><value>268435456</value></property>
  <property><name>hbase.hstore.blockingStoreFiles</name><value>100</value></property>
  <property><name>hbase.regionserver.throughput.controller</name><value>org.apache.hadoop.hbase.regionserver.throttle.NoLimitThroughputController</value></property>
  <!-- Jobs run in the client, spill seldom, and are seen to end at once -->
  <property><name>mapreduce.framework.name</name><value>local</value></property>
  <property><name>mapreduce.task.io.sort.mb</name><value>512</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>10</value></property>
  <property><name>mapreduce.reduce.input.buffer.percent</name><value>0.7</value></property>
</configuration>
