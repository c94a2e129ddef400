package com.example.tenants;

import java.util.List;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Mapper;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;

@Mapper
interface OrderMapper {
    @Insert("insert into orders values (#{tenant}, #{id}, #{status})")
    void insertOrder(String tenant, String id, String status);

    @Update("update orders set status = #{status} where tenant = #{tenant} and id = #{id}")
    void updateStatus(String tenant, String id, String status);

    @Select("select id from orders where tenant = #{tenant} and status = #{status}")
    List<String> findIds(String tenant, String status);
}
