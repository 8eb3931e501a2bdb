cmake_minimum_required(VERSION 3.25)
project(doubling LANGUAGES CXX)

find_package(isobar REQUIRED)
isobar_add_policy(doubling doubling.cpp)
